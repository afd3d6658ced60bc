"""A LangChain retriever, and an agent with tools."""

import shop
from langchain.agents import create_agent
from langchain_classic.agents import AgentExecutor, create_tool_calling_agent
from langchain_classic.chains import RetrievalQA, create_retrieval_chain
from langchain_classic.chains.combine_documents import create_stuff_documents_chain
from langchain_classic.retrievers import ContextualCompressionRetriever
from langchain_core.documents import BaseDocumentCompressor, Document
from langchain_core.prompts import ChatPromptTemplate, PromptTemplate
from langchain_core.retrievers import BaseRetriever
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI


class Search(BaseRetriever):
    def _get_relevant_documents(self, query, *, run_manager):
        return [Document(text, metadata=metadata) for text, metadata in shop.documents(query)]


class BestTwo(BaseDocumentCompressor):
    def compress_documents(self, documents, query, callbacks=None):
        return documents[:2]


retriever = ContextualCompressionRetriever(base_retriever=Search(), base_compressor=BestTwo())
model = ChatOpenAI(model=shop.MODEL, base_url=f"{shop.model_url()}/v1", api_key=shop.KEY)
tools = [tool(function) for function in shop.TOOLS.values()]
agent = create_agent(model, tools)


def run(question):
    texts = [document.page_content for document in retriever.invoke(question)]
    return agent.invoke({"messages": [("user", shop.prompt(question, texts))]})


def answer(question):
    return run(question)["messages"][-1].content


def answer_by_hand(question):
    """Gives `find_order` a bare string, and calls `refund` as a plain function, which has no span."""
    texts = [document.page_content for document in retriever.invoke(question)]
    messages = [("user", shop.prompt(question, texts))]
    while (reply := model.bind_tools(tools).invoke(messages)).tool_calls:
        [call] = reply.tool_calls
        if call["name"] == "find_order":
            result = tools[0].invoke(call["args"]["order_id"])
        else:
            result = shop.refund(**call["args"])
        messages += [reply, {"role": "tool", "tool_call_id": call["id"], "content": str(result)}]
    return reply.content


counting_model = ChatOpenAI(
    model=shop.MODEL, base_url=model.openai_api_base, api_key=shop.KEY, stream_usage=True
)
invoke_model, stream_model = counting_model.invoke, counting_model.astream
retrieval_qa = RetrievalQA.from_chain_type(model, retriever=retriever, return_source_documents=True).invoke
_stuffing = create_stuff_documents_chain(model, PromptTemplate.from_template("{input} {context}"))


def stream_chain(question):
    return create_retrieval_chain(retriever, _stuffing).stream({"input": question})


def run_executor(question):
    prompt = ChatPromptTemplate([("user", "{input}"), ("placeholder", "{agent_scratchpad}")])
    classic = create_tool_calling_agent(model, tools, prompt)
    return AgentExecutor(agent=classic, tools=tools, return_intermediate_steps=True).invoke(
        {"input": question}
    )


def stream_messages(question):
    return create_agent(counting_model, tools).stream(
        {"messages": shop.asking(question)}, stream_mode="messages"
    )
