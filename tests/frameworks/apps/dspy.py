"""A DSPy program: `Retrieve`, and then `ReAct`."""

import dspy
import shop
from dspy.dsp.utils import dotdict


def search(query, k):
    return [dotdict(long_text=text) for text, _ in shop.documents(query)[:k]]


class Helpdesk(dspy.Module):
    def __init__(self):
        self.retrieve = dspy.Retrieve(k=2)
        self.agent = dspy.ReAct("context: list[str], question -> answer", tools=list(shop.TOOLS.values()))

    def forward(self, question):
        return self.agent(context=self.retrieve(question).passages, question=question)


model = dspy.LM(
    f"openai/{shop.MODEL}", "chat", api_base=f"{shop.model_url()}/v1", api_key=shop.KEY, cache=False
)
dspy.configure(lm=model, rm=search)
program = Helpdesk()


def run(question):
    return program(question=question)


def answer(question):
    return run(question).answer


class Rag(Helpdesk):
    def forward(self, question):
        context = self.retrieve(question).passages
        prediction = self.agent(context=context, question=question)
        prediction.context = context
        return prediction


def run_with_context(question):
    with dspy.context(track_usage=True):
        return Rag()(question=question)


def stream(question):
    return dspy.streamify(Rag())(question=question)
