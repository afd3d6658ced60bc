"""A Haystack pipeline: a retriever, a ranker, a prompt builder and an agent."""

import shop
from haystack import Document, Pipeline
from haystack.components.agents import Agent
from haystack.components.builders import ChatPromptBuilder
from haystack.components.generators.chat import OpenAIChatGenerator
from haystack.components.rankers import MetaFieldRanker
from haystack.components.retrievers.in_memory import InMemoryBM25Retriever
from haystack.dataclasses import ChatMessage
from haystack.document_stores.in_memory import InMemoryDocumentStore
from haystack.tools import create_tool_from_function
from haystack.utils import Secret

TEMPLATE = "{{ question }}{% for document in documents %}\n{{ document.content }}{% endfor %}"

store = InMemoryDocumentStore()
store.write_documents(
    [
        Document(content=text, meta={**metadata, "order": shop.order_in(question), "rank": rank})
        for question in shop.REFUNDS + shop.GREETINGS
        for rank, (text, metadata) in enumerate(shop.documents(question))
    ]
)


def new_pipeline():
    model = OpenAIChatGenerator(
        Secret.from_token(shop.KEY), shop.MODEL, api_base_url=f"{shop.model_url()}/v1"
    )
    tools = [create_tool_from_function(function) for function in shop.TOOLS.values()]
    pipeline = Pipeline()
    pipeline.add_component("search", InMemoryBM25Retriever(store))
    pipeline.add_component("best_two", MetaFieldRanker("rank", top_k=2, sort_order="ascending"))
    pipeline.add_component("prompt", ChatPromptBuilder([ChatMessage.from_user(TEMPLATE)]))
    pipeline.add_component("agent", Agent(chat_generator=model, tools=tools))
    pipeline.connect("search.documents", "best_two.documents")
    pipeline.connect("best_two.documents", "prompt.documents")
    pipeline.connect("prompt.prompt", "agent.messages")
    return pipeline


def inputs_for(question):
    only = {"field": "meta.order", "operator": "==", "value": shop.order_in(question)}
    return {"search": {"query": question, "filters": only}, "prompt": {"question": question}}


def run(question):
    return new_pipeline().run(inputs_for(question), include_outputs_from={"best_two"})


async def stream(question):
    return new_pipeline().stream(inputs_for(question), include_outputs_from={"best_two"})


def answer(question):
    return run(question)["agent"]["last_message"].text
