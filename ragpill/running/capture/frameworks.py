"""Corrects the spans of particular frameworks, whose own types or names would mislead the checks."""

import re

from ragpill.results.records import Span
from ragpill.running.capture.vocabulary import TOOL_NAME, TRACER

_HAYSTACK_TYPES = {"Retriever": "RETRIEVER", "Ranker": "RERANKER", "Embedder": "EMBEDDING"}
_LLAMA_INDEX_POSTPROCESSOR = re.compile(r"\w+\._?a?postprocess_nodes")
_NAMED_AFTER_A_METHOD = re.compile(r"Tool\..+|\w+\.(?:a?call|__call__)")
_DSPY_REACT = re.compile(r"ReAct\w*\.a?forward")


def correct(span: Span) -> None:
    """Corrects the span's type in place. A tool's span also gets the tool's name as an attribute."""
    attributes = span.attributes
    is_haystack_step = attributes[TRACER].endswith(".haystack") and span.span_type == "CHAIN"
    if "haystack.component.type" in attributes:
        span.span_type = _haystack_type(span)
    elif span.name == "haystack.agent.step.llm":
        span.span_type = "CHAT_MODEL"
    elif span.name == "haystack.agent.step.tool":
        span.span_type = "TOOL"
    elif _LLAMA_INDEX_POSTPROCESSOR.fullmatch(span.name) or (is_haystack_step and _passes_documents(span)):
        span.span_type = "RERANKER"
    elif span.name.endswith("._prepare_chat_with_tools"):  # in LlamaIndex, this only builds the request
        span.span_type = "CHAIN"
    if span.span_type == "TOOL":
        attributes[TOOL_NAME] = _tool_name(span)


def _haystack_type(span: Span) -> str:
    """The type of a Haystack component's span, worked out from the component's class name.

    MLflow's own type is no use. It labels every unknown component as a tool, and a chat prompt builder as a
    model.
    """
    component = str(span.attributes["haystack.component.type"])
    for word, span_type in _HAYSTACK_TYPES.items():
        if word in component:
            return span_type
    if component.endswith("Generator"):
        return "CHAT_MODEL"
    if component == "Agent":
        return "AGENT"
    return "RERANKER" if _passes_documents(span) else "CHAIN"


def _passes_documents(span: Span) -> bool:
    """Whether documents go in and come out. Joiners, samplers and filters thus count as rerankers."""
    return all(isinstance(data, dict) and "documents" in data for data in (span.inputs, span.outputs))


def _tool_name(span: Span) -> str:
    attributes = span.attributes
    if (
        name := attributes.get(TOOL_NAME)
        or attributes.get("tool.name")
        or attributes.get("haystack.tool.name")
    ):
        return str(name)
    if attributes[TRACER].endswith(".dspy"):
        return re.sub(r"\.(?:acall|__call__)$", "", span.name)
    if _NAMED_AFTER_A_METHOD.fullmatch(span.name) and attributes.get("name"):  # MLflow's LlamaIndex and DSPy
        return str(attributes["name"])
    return span.name.removeprefix("execute_tool ")


def traces_its_tools(span: Span) -> bool:
    """Whether this is an agent, or a step of one, in which every tool that runs gets a span."""
    return (
        (span.span_type == "AGENT" and span.attributes.get(TRACER) == "pydantic-ai")
        or span.name in ("haystack.agent.step.llm", "BaseWorkflowAgent.run_agent_step")
        or bool(_DSPY_REACT.fullmatch(span.name))
    )


def is_no_call(tool: Span, parent: Span | None) -> bool:
    """Whether a tool's span records something other than a real call.

    DSPy's ReAct submits its answer through a tool. pydantic-ai makes a span for a call that is still waiting
    for approval.
    """
    if tool.attributes.get("pydantic_ai.tool.deferral.name") == "ApprovalRequired":
        return True
    is_in_react = parent is not None and bool(_DSPY_REACT.fullmatch(parent.name))
    return is_in_react and tool.attributes.get(TOOL_NAME) in ("submit", "finish")


def is_from_langchain(span: Span) -> bool:
    attributes = span.attributes
    return attributes.get("mlflow.message.format") == "langchain" or "langchain" in attributes.get(TRACER, "")
