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
