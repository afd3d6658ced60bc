"""A pydantic-ai agent. The framework has no retriever, so the app's own search is a plain function."""

import shop
from pydantic import BaseModel
from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider


class Reply(BaseModel):
    text: str


def new_agent(**options):
    provider = OpenAIProvider(base_url=f"{shop.model_url()}/v1", api_key=shop.KEY)
    return Agent(OpenAIChatModel(shop.MODEL, provider=provider), tools=list(shop.TOOLS.values()), **options)


async def run(question, **options):
    texts = [text for text, _ in shop.documents(question)[:2]]
    return await new_agent(**options).run(shop.prompt(question, texts))


async def answer(question):
    return (await run(question)).output


async def answer_with_structure(question):
    return (await run(question, output_type=Reply)).output.text


async def run_with_structure(question):
    return await run(question, output_type=Reply)


def run_stream(question):
    return new_agent().run_stream(question)


def run_stream_sync(question):
    return new_agent().run_stream_sync(question)


def run_stream_events(question):
    return new_agent().run_stream_events(question)
