"""What a request to a model costs, in US dollars."""

from collections.abc import Mapping

from ...core.base.budget import Usage
from ...core.base.errors import JalonError
from ...core.config.models import Price

_MILLION = 1_000_000


class Prices:
    """The project's own prices by a model's name, and beneath them those of genai-prices."""

    def __init__(self, own: Mapping[str, Price]) -> None:
        self._own = own

    def cost(self, usage: Usage) -> float | None:
        """None if the model has no known price."""
        if (price := self._own.get(usage.model)) is None:
            return _listed_cost(usage)
        cached = ((usage.cache_read_tokens, price.cache_read), (usage.cache_write_tokens, price.cache_write))
        plain = max(0, usage.input_tokens - usage.cache_read_tokens - usage.cache_write_tokens)
        total = plain * price.input + usage.output_tokens * price.output
        return (total + sum(tokens * (price.input if rate is None else rate) for tokens, rate in cached)) / _MILLION

    def require(self, model: str) -> None:
        if self.cost(Usage(role="", model=model)) is None:
            raise JalonError(
                f'the budget limits `cost`, and model "{model}" has no known price: give its dollars for a million '
                f'tokens, as in `prices: {{"{model}": {{input: 2, output: 10}}}}`'
            )

    def affordable_reply(self, model: str, input_tokens: int, cap: int, dollars: float) -> int:
        """How many of `cap` tokens a reply may take, even if all of the input is written to the provider's cache."""

        def most(output_tokens: int) -> float:
            plain = Usage(role="", model=model, input_tokens=input_tokens, output_tokens=output_tokens)
            written = plain.model_copy(update={"cache_write_tokens": input_tokens})
            return max(self.cost(plain) or 0, self.cost(written) or 0)

        silent, full = most(0), most(cap)
        if full <= dollars:
            return cap
        return 0 if silent >= dollars else int(cap * (dollars - silent) / (full - silent))


def _listed_cost(usage: Usage) -> float | None:
    import genai_prices  # Slow to import. Loading a model has done it, in a thread.

    provider, _, name = usage.model.partition(":")
    counts = usage.model_dump(include={"input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens"})
    provider = provider.removesuffix("-chat").removesuffix("-responses")
    try:
        return float(genai_prices.calc_price(genai_prices.Usage(**counts), name, provider_id=provider).total_price)
    except (LookupError, ValueError):  # ValueError: counts that do not add up
        return None
