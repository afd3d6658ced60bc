"""An async LangGraph graph that retrieves, and then goes between the model and its tools."""

import shop
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from apps.langchain import model, retriever, tools


class State(MessagesState):
    question: str
    documents: list


async def retrieve(state):
    documents = await retriever.ainvoke(state["question"])
    prompt = shop.prompt(state["question"], [document.page_content for document in documents])
    return {"documents": documents, "messages": [("user", prompt)]}


async def think(state):
    return {"messages": [await model.bind_tools(tools).ainvoke(state["messages"])]}


builder = StateGraph(State).add_sequence([retrieve, think]).add_node("tools", ToolNode(tools))
builder.add_edge(START, "retrieve").add_conditional_edges("think", tools_condition).add_edge("tools", "think")
graph = builder.compile()


async def run(question):
    return await graph.ainvoke({"question": question})


async def answer(question):
    return (await run(question))["messages"][-1].content


def stream_updates(question):
    return graph.astream({"question": question})


def stream_values(question):
    return graph.astream({"question": question}, stream_mode="values")


def stream_events(question):
    return graph.astream_events({"question": question}, version="v2")
