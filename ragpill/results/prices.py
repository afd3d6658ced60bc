"""What the app's requests cost, by the user's prices or the list that genai-prices ships with."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache

from ragpill.results.answers import Evidence, ModelCall

# For each model, the US dollars for a million input tokens and for a million output tokens.
Prices = Mapping[str, tuple[float, float]]

ANY_MODEL = "*"
_PROVIDER = re.compile(r"^(?:.*/|(?:openai|anthropic|azure|google[\w-]*|ollama|groq|mistralai):)")
_RELEASE = re.compile(r"[-@](?:\d{4}-?\d\d-?\d\d|\d{4}|latest)$")
_RUN_LOCALLY = ("ollama", "vllm", "lmstudio", "llamacpp", "llama_cpp", "ollama_chat", "hosted_vllm")


def add_cost(evidence: Evidence, own: Prices) -> None:
    """Adds the cost to the usage, if every request has a price. A cost that the app gave itself is kept."""
    usage = evidence.usage
    if usage is None or (usage.cost is not None and (usage.input_cost is None or not own)):
        return
    if evidence.model_calls:
        costs = [cost for call in evidence.model_calls if (cost := _cost(call, own))]
        if len(costs) == len(evidence.model_calls):
            usage.input_cost, usage.cost = map(sum, zip(*costs, strict=True))
    elif len(set(own.get(ANY_MODEL, ()))) == 1:  # only the total of the tokens is known
        usage.cost = usage.total_tokens * own[ANY_MODEL][0] / 1e6


def unpriced_models(records: Iterable[Evidence]) -> list[str]:
    calls = (call for evidence in records for call in evidence.model_calls or ())
    return sorted({call.model for call in calls if call.model and not _listed_as(call.model, call.provider)})


def own_price(model: str, own: Prices) -> tuple[float, float] | None:
    """Finds the user's price for a model, even if its name has a date or a provider that the price lacks."""
    bare = {_PROVIDER.sub("", name.casefold()): price for name, price in own.items()}
    name = _PROVIDER.sub("", model.casefold())
    return own.get(model) or bare.get(name) or bare.get(_RELEASE.sub("", name))


def _cost(call: ModelCall, own: Prices) -> tuple[float, float] | None:
    """The cost of a request's input, and its total cost. `None` if its model has no price."""
    model = call.model or ""
    price = own_price(model, own)
    if price is None and model and (listed := _list_price(call)):
        return listed
    if (price := price or own.get(ANY_MODEL)) is None:
        return None
    sent = call.input_tokens * price[0] / 1e6
    return sent, sent + call.output_tokens * price[1] / 1e6


def _list_price(call: ModelCall) -> tuple[float, float] | None:
    import genai_prices

    if known := _listed_as(call.model or "", call.provider):
        usage = genai_prices.Usage(
            input_tokens=call.input_tokens,
            output_tokens=call.output_tokens,
            cache_read_tokens=call.cache_read_tokens or None,
            cache_write_tokens=call.cache_write_tokens or None,
        )
        with suppress(ValueError):  # raised if the token counts contradict each other
            found = genai_prices.calc_price(usage, known[0], provider_id=known[1])
            return float(found.input_price), float(found.total_price)
    return None


@lru_cache(maxsize=256)
def _listed_as(model: str, provider: str | None) -> tuple[str, str] | None:
    """The model and provider under which genai-prices has it."""
    import genai_prices

    prefix, _, bare = model.partition("/")
    # A name with a tag is taken for a local model, which has no list price. Ollama's `deepseek-r1:7b` would
    # otherwise match the model that DeepSeek hosts.
    is_tagged = ":" in model and "." not in model.partition("-")[0] and not model.startswith("ft:")
    if provider in _RUN_LOCALLY or prefix in _RUN_LOCALLY or is_tagged:
        return None
    for name, provider_id in ((model, provider), (bare, prefix), (model, None)):
        with suppress(LookupError, ValueError):
            if name:
                found = genai_prices.calc_price(genai_prices.Usage(), name, provider_id=provider_id)
                return name, found.provider.id
    return None
