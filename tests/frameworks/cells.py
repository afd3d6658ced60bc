"""The cells of the matrix: which app runs, and how it is traced. The names are those in docs/running.md."""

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
