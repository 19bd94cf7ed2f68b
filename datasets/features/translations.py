"""One text in several languages."""

from collections.abc import Iterable
from typing import Any

from .connector import DocArg, FeatureConnector
from .containers import FeaturesDict, Sequence
from .json_format import Content
from .tensors import Text


class Translation(FeaturesDict, tfds_module="translation_feature"):
    """A text for each of the same `languages` in every example."""

    def __init__(self, languages: Iterable[str], *, doc: DocArg = None):
        super().__init__({language: Text() for language in languages}, doc=doc)

    @property
    def languages(self) -> list[str]:
        return sorted(self)

    def to_json_content(self) -> dict[str, Any]:
        return Content("translation", languages=self.languages)

    @classmethod
    def from_json_content(cls, value: dict[str, Any]) -> FeatureConnector:
        return cls(value["languages"])


class TranslationVariableLanguages(Sequence, tfds_module="translation_feature"):
    """Texts in some of the `languages`, read as the lists `language` and `translation`."""

    def __init__(self, languages: Iterable[str] | None = None, *, doc: DocArg = None):
        super().__init__({"language": Text(), "translation": Text()}, doc=doc)
        self.languages = sorted(set(languages)) if languages else None
        self.num_languages = len(self.languages) if self.languages else None

    def encode_example(self, example_data: Any, /) -> Any:
        if self.languages and (unknown := example_data.keys() - set(self.languages)):
            raise ValueError(f"The languages {sorted(unknown)} are not among {self.languages}.")
        pairs = sorted(
            (language, text)
            for language, texts in example_data.items()
            for text in ([texts] if isinstance(texts, str | bytes) else texts)
        )
        items = [{"language": language, "translation": text} for language, text in pairs]
        return super().encode_example(items)

    def to_json_content(self) -> dict[str, Any]:
        return Content("translation", languages=self.languages, variable_languages_per_example=True)

    @classmethod
    def from_json_content(cls, value: dict[str, Any]) -> FeatureConnector:
        return cls(value.get("languages"))
