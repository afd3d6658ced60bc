"""Which app runs, and how it is traced. The names are those in docs/reference/frameworks.md."""

import os
from importlib import import_module

from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider

# The module under apps/, and its function.
APPS = {
    "LangChain": ("langchain", "answer"),
    "LangChain, own tool loop": ("langchain", "answer_by_hand"),
    "LangGraph": ("langgraph", "answer"),
    "LlamaIndex agent": ("llama_index", "answer"),
    "LlamaIndex agent, streamed": ("llama_index", "answer_by_stream"),
    "LlamaIndex query engine": ("llama_index", "answer_by_engine"),
    "pydantic-ai": ("pydantic_ai", "answer"),
    "pydantic-ai, structured": ("pydantic_ai", "answer_with_structure"),
    "Haystack": ("haystack", "answer"),
    "DSPy": ("dspy", "answer"),
    "OpenAI chat": ("openai", "answer"),
    "OpenAI chat, streamed": ("openai", "answer_by_stream"),
    "OpenAI Responses": ("openai", "answer_by_responses"),
    "Anthropic": ("anthropic", "answer"),
    "Anthropic, streamed": ("anthropic", "answer_by_stream"),
}
# Tasks that return a framework's own result or stream. Those in the first group call no tool.
WITHOUT_TOOLS = {
    "LangChain `model.invoke`": ("langchain", "invoke_model"),
    "LangChain `model.astream`": ("langchain", "stream_model"),
    "LangChain `RetrievalQA.invoke`": ("langchain", "retrieval_qa"),
    "LangChain retrieval chain's `stream`": ("langchain", "stream_chain"),
    "LlamaIndex `engine.query`": ("llama_index", "query"),
    "LlamaIndex streaming `engine.aquery`": ("llama_index", "stream_query"),
    "LlamaIndex `engine.stream_chat`": ("llama_index", "stream_chat"),
    "LlamaIndex `llm.complete`": ("llama_index", "complete"),
    "LlamaIndex `llm.stream_complete`": ("llama_index", "stream_complete"),
    "OpenAI `create(stream=True)`": ("openai", "stream"),
    "OpenAI `completions.stream`": ("openai", "stream_helper"),
    "OpenAI `responses.create(stream=True)`": ("openai", "stream_responses"),
    "OpenAI's events over HTTP": ("openai", "over_http"),
    "Anthropic `create(stream=True)`": ("anthropic", "stream"),
    "Anthropic `messages.stream`": ("anthropic", "stream_helper"),
}
APPS |= WITHOUT_TOOLS | {
    "LangChain `AgentExecutor.invoke`": ("langchain", "run_executor"),
    "LangChain `agent.invoke`": ("langchain", "run"),
    "LangChain `agent.stream`, messages": ("langchain", "stream_messages"),
    "LangGraph `ainvoke`": ("langgraph", "run"),
    "LangGraph `astream`, updates": ("langgraph", "stream_updates"),
    "LangGraph `astream`, values": ("langgraph", "stream_values"),
    "LangGraph `astream_events`": ("langgraph", "stream_events"),
    "LlamaIndex `agent.run`": ("llama_index", "run"),
    "pydantic-ai `run`": ("pydantic_ai", "run"),
    "pydantic-ai `run`, structured": ("pydantic_ai", "run_with_structure"),
    "pydantic-ai `run_stream`": ("pydantic_ai", "run_stream"),
    "pydantic-ai `run_stream_sync`": ("pydantic_ai", "run_stream_sync"),
    "pydantic-ai `run_stream_events`": ("pydantic_ai", "run_stream_events"),
    "Haystack `pipeline.run`": ("haystack", "run"),
    "Haystack `pipeline.stream`": ("haystack", "stream"),
    "DSPy program with `track_usage`": ("dspy", "run_with_context"),
    "DSPy `streamify`": ("dspy", "stream"),
    "OpenAI tool loop's last completion": ("openai", "run"),
    "OpenAI tool loop's last response": ("openai", "run_responses"),
    "Anthropic tool loop's last message": ("anthropic", "run"),
}
INSTRUMENTORS = {
    "langchain": "LangChainInstrumentor",
    "llama_index": "LlamaIndexInstrumentor",
    "haystack": "HaystackInstrumentor",
    "dspy": "DSPyInstrumentor",
    "openai": "OpenAIInstrumentor",
    "anthropic": "AnthropicInstrumentor",
}


def autolog(library):
    import_module(f"mlflow.{library}").autolog()


def openinference(library):
    module, provider = import_module(f"openinference.instrumentation.{library}"), TracerProvider()
    if library == "pydantic_ai":
        provider.add_span_processor(module.OpenInferenceSpanProcessor())
        built_in(library, tracer_provider=provider)
    else:
        getattr(module, INSTRUMENTORS[library])().instrument(tracer_provider=provider)


def openllmetry(library):
    module = import_module(f"opentelemetry.instrumentation.{library}")
    name = {"langchain": "LangchainInstrumentor", "openai": "OpenAIInstrumentor"}[library]
    getattr(module, name)().instrument()


def built_in(library, has_content=True, **settings):
    if library == "haystack":
        from haystack import tracing
        from haystack_integrations.tracing.opentelemetry import OpenTelemetryTracer

        tracing.tracer.is_content_tracing_enabled = has_content
        tracing.enable_tracing(OpenTelemetryTracer(trace.get_tracer("app")))
    else:
        from pydantic_ai import Agent
        from pydantic_ai.models.instrumented import InstrumentationSettings

        Agent.instrument_all(InstrumentationSettings(include_content=has_content, **settings))


TRACERS = {
    "none": lambda _: None,
    "MLflow": autolog,
    "MLflow for OpenAI": lambda _: autolog("openai"),
    "OpenInference": openinference,
    "OpenInference for OpenAI": lambda _: openinference("openai"),
    "OpenLLMetry": openllmetry,
    "built-in": built_in,
    "built-in without content": lambda library: built_in(library, has_content=False),
}


SETTINGS = {
    "hidden inputs": {"OPENINFERENCE_HIDE_INPUTS": "true"},
    "hidden outputs": {"OPENINFERENCE_HIDE_OUTPUTS": "true"},
    "length limit": {"OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT": "100"},
    "no content": {"TRACELOOP_TRACE_CONTENT": "false"},
}


def set_up(app, tracing):
    """Turns on tracing such as "MLflow + OpenInference + hidden inputs", and gives the app's task."""
    module, function = APPS[app]
    parts = tracing.split(" + ")
    for part in parts:
        os.environ.update(SETTINGS.get(part, {}))
    for part in parts:
        if part not in SETTINGS:
            TRACERS[part]("langchain" if module == "langgraph" else module)
    return getattr(import_module(f"apps.{module}"), function)
