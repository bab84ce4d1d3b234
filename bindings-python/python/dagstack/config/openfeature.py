"""A provider for the OpenFeature SDK. It needs the extra `openfeature`, which nothing else does."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from openfeature.evaluation_context import EvaluationContext
from openfeature.event import ProviderEvent, ProviderEventDetails
from openfeature.exception import ErrorCode
from openfeature.flag_evaluation import FlagResolutionDetails, FlagValueType, Reason
from openfeature.provider import AbstractProvider, Metadata

from ._callback import subscribe
from .config import Config, _host_of

__all__ = ["DagstackProvider"]

_T = TypeVar("_T")
_Object = Sequence[FlagValueType] | Mapping[str, FlagValueType]


class DagstackProvider(AbstractProvider):
    """Evaluates flags, with the targeting key as the customer id. A key that is no flag is read as a config path."""

    def __init__(self, config: Config, path: str = "flags") -> None:
        """Serve the flags at `path`. Shutting the provider down leaves `config` open.

        Raises:
            ConfigError: A flag is invalid.
        """
        super().__init__()
        self._host = _host_of(config)
        self._flags = config.flags(path)
        self._unsubscribe: Callable[[], None] = lambda: None

    def get_metadata(self) -> Metadata:
        """Return the provider's name."""
        return Metadata(name="dagstack-config")

    def initialize(self, evaluation_context: EvaluationContext) -> None:
        """Start reporting changes, and sources that fail or recover."""
        self.shutdown()
        self._unsubscribe, _ = subscribe(self._host, self._report, "a provider", "on_flags_change", self._flags)

    def shutdown(self) -> None:
        """Stop reporting changes."""
        self._unsubscribe()

    def resolve_boolean_details(
        self, flag_key: str, default_value: bool, evaluation_context: EvaluationContext | None = None
    ) -> FlagResolutionDetails[bool]:
        """Evaluate the flag `flag_key`."""
        return self._resolve("boolean", flag_key, default_value, evaluation_context)

    def resolve_string_details(
        self, flag_key: str, default_value: str, evaluation_context: EvaluationContext | None = None
    ) -> FlagResolutionDetails[str]:
        """Evaluate the flag `flag_key`, or read the string at that path."""
        return self._resolve("string", flag_key, default_value, evaluation_context)

    def resolve_integer_details(
        self, flag_key: str, default_value: int, evaluation_context: EvaluationContext | None = None
    ) -> FlagResolutionDetails[int]:
        """Evaluate the flag `flag_key`, or read the integer at that path."""
        return self._resolve("integer", flag_key, default_value, evaluation_context)

    def resolve_float_details(
        self, flag_key: str, default_value: float, evaluation_context: EvaluationContext | None = None
    ) -> FlagResolutionDetails[float]:
        """Evaluate the flag `flag_key`, or read the number at that path."""
        return self._resolve("float", flag_key, default_value, evaluation_context)

    def resolve_object_details(
        self, flag_key: str, default_value: _Object, evaluation_context: EvaluationContext | None = None
    ) -> FlagResolutionDetails[_Object]:
        """Evaluate the flag `flag_key`, or read the map or the list at that path."""
        return self._resolve("object", flag_key, default_value, evaluation_context)

    def _resolve(
        self, kind: str, key: str, default: _T, context: EvaluationContext | None
    ) -> FlagResolutionDetails[_T]:
        flags, customer_id = self._flags.snapshot(), context.targeting_key if context else None
        attributes = flags._attributes_of(key, context.attributes) if context else None
        resolution = self._host.ask("resolve_flag", flags, kind, key, customer_id, attributes)
        value, reason, variant, metadata, code, message = resolution
        if code is not None:
            return FlagResolutionDetails(default, ErrorCode(code), message, Reason(reason))
        value = default if value is None else value
        return FlagResolutionDetails(value, reason=Reason(reason), variant=variant, flag_metadata=metadata)

    def _report(self, event: str, keys: list[str] | None, message: str | None) -> None:
        self.emit(ProviderEvent(event), ProviderEventDetails(flags_changed=keys, message=message))
