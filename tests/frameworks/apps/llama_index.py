"""A LlamaIndex agent over a retriever and a postprocessor, and a query engine over the same two."""

import shop
from llama_index.core import Settings
from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.chat_engine import ContextChatEngine
from llama_index.core.postprocessor import LLMRerank, SimilarityPostprocessor
from llama_index.core.query_engine import RetrieverQueryEngine
from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import NodeWithScore, TextNode
from llama_index.llms.openai import OpenAI


class Search(BaseRetriever):
    def _retrieve(self, query_bundle):
        return [
            NodeWithScore(node=TextNode(text=text, metadata=metadata), score=1 / rank)
            for rank, (text, metadata) in enumerate(shop.documents(query_bundle.query_str), 1)
        ]


Settings.tokenizer = str.split
model = OpenAI(model=shop.MODEL, api_base=f"{shop.model_url()}/v1", api_key=shop.KEY)
retriever, best_two = Search(), SimilarityPostprocessor(similarity_cutoff=0.4)
# The first step keeps all three documents, and the reranker picks two.
steps = [SimilarityPostprocessor(similarity_cutoff=0.1), LLMRerank(llm=model, top_n=2)]
engine = RetrieverQueryEngine.from_args(retriever, llm=model, node_postprocessors=steps)
agent = FunctionAgent(tools=list(shop.TOOLS.values()), llm=model, streaming=False)
streaming_agent = FunctionAgent(tools=list(shop.TOOLS.values()), llm=model)


async def run(question, agent=agent):
    nodes = best_two.postprocess_nodes(await retriever.aretrieve(question))
    return await agent.run(shop.prompt(question, [node.text for node in nodes]))


async def answer(question):
    return str(await run(question))


async def answer_by_stream(question):
    return str(await run(question, streaming_agent))


def answer_by_engine(question):
    return str(engine.query(question))


query = engine.query
stream_query = RetrieverQueryEngine.from_args(
    retriever, llm=model, node_postprocessors=[best_two], streaming=True
).aquery


def stream_chat(question):
    return ContextChatEngine.from_defaults(retriever, llm=model, node_postprocessors=[best_two]).stream_chat(
        question
    )


complete, stream_complete = model.complete, model.stream_complete
