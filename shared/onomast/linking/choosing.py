"""Which ranker, models and kind of ids a job's settings mean, for a given KB."""

from typing import TypeVar, get_args

from onomast.errors import InputError, quoted
from onomast.kb.base import KnowledgeBase
from onomast.kb.manifest import require_articles
from onomast.linking.features import CATALOGUE
from onomast.linking.listed.ranker import LIST_RANKER
from onomast.linking.mentions.detection import Detector
from onomast.linking.mentions.learned.detector import LearnedDetector
from onomast.linking.mentions.rules import recognise
from onomast.linking.mentions.types import Typer
from onomast.linking.model import Model, decoded, load_model
from onomast.linking.rankers import DEFAULT, UNTRAINED_DEFAULT, ranker_named
from onomast.linking.rankers.base import Ranker
from onomast.linking.topics import Topics
from onomast.records import Ids

DETECTOR, TYPER, TOPIC_MODEL = "detector", "types", "topics"
"""The names of a KB's models that are no rankers."""

_OfPages = TypeVar("_OfPages", Typer, Topics)


def _checked(content: bytes | memoryview, remedy: str) -> Model:
    model = load_model(content, remedy)
    ranker = ranker_named(model.ranker)
    if (
        not model.trees
        or set(model.trees) != set(ranker.forests)
        or set(ranker.constants) - set(model.constants)
    ):
        raise InputError(f"The model does not have the forests and features of {ranker.name}. {remedy}")
    if unknown := sorted(model.features - CATALOGUE.keys() - ranker.own_features):
        raise InputError(f"The model needs the feature {quoted(unknown[0])}, which is not here. {remedy}")
    return model


def choose_ranker(
    kb: KnowledgeBase, name: str | None, content: bytes | None
) -> tuple[Ranker, Model | None, str]:
    if not kb.manifest.dumps:
        if content is not None or name not in (None, LIST_RANKER.name):
            require_articles(kb.path, kb.manifest, "--model" if content else f"--ranker {name}")
        return LIST_RANKER, None, f"{LIST_RANKER.name}, which compares names and descriptions"
    if content is not None:
        model = _checked(content, "Make it again with `onomast train`.")
        if name not in (None, model.ranker):
            raise InputError(f"The model is for the ranker {model.ranker}, not {name}. Leave out --ranker.")
        return (
            ranker_named(model.ranker),
            model,
            f"{model.ranker}, your own model, trained on {model.trained_on}",
        )
    if name is None and DEFAULT not in kb.models:
        return (
            ranker_named(UNTRAINED_DEFAULT),
            None,
            f"{UNTRAINED_DEFAULT}, as the KB has no trained {DEFAULT}",
        )
    ranker = ranker_named(name or DEFAULT)
    if not ranker.forests:
        return ranker, None, f"{ranker.name}, which needs no training"
    if ranker.name not in kb.models:
        raise InputError(
            f"{kb.path} has no model for {ranker.name}: it was built with --no-train, or from too small "
            f"a dump. Run `onomast kb retrain`, or choose --ranker {UNTRAINED_DEFAULT}."
        )
    model = _checked(kb.models[ranker.name].data, _retrain(kb))
    return ranker, model, f"{ranker.name}, trained on {model.trained_on}"


def choose_detector(kb: KnowledgeBase, ranker: Ranker) -> Detector:
    if ranker.expansion.by_rules or DETECTOR not in kb.models:
        return recognise
    detector = decoded(kb.models[DETECTOR].data, LearnedDetector, _retrain(kb))
    if not detector.is_sound():
        raise InputError(f"The KB's name detector is damaged. {_retrain(kb)}")
    return detector


def choose_typer(kb: KnowledgeBase) -> Typer | None:
    return _model_of_pages(kb, TYPER, Typer)


def choose_topics(kb: KnowledgeBase) -> Topics | None:
    return _model_of_pages(kb, TOPIC_MODEL, Topics)


def _model_of_pages(kb: KnowledgeBase, name: str, kind: type[_OfPages]) -> _OfPages | None:
    if name not in kb.models:
        return None
    model = decoded(kb.models[name].data, kind, _retrain(kb))
    if not model.is_sound(kb.pages):
        raise InputError(f"The KB's model of {name} is damaged. {_retrain(kb)}")
    return model


def _retrain(kb: KnowledgeBase) -> str:
    return f"Run `onomast kb retrain {kb.path}`."


def resolve_ids(kb: KnowledgeBase, ids: Ids | None) -> Ids:
    if ids not in (None, *get_args(Ids)):
        raise InputError(f"{quoted(str(ids))} is no kind of ids. Choose wikipedia, wikidata or reference.")
    if ids == "wikidata" and not kb.has_wikidata:
        raise InputError(
            f"{kb.path} has no Wikidata ids. Add them with `onomast kb wikidata`, or use --ids wikipedia."
        )
    if ids == "reference" and not kb.manifest.has_reference:
        raise InputError(
            f"{kb.path} was built without --reference-kb. Use --ids wikipedia, or build it with one."
        )
    return ids or ("reference" if kb.manifest.has_reference else "wikipedia")


def require_own_entities(kb: KnowledgeBase) -> None:
    if kb.size == kb.pages:
        raise InputError(
            f"{kb.path} has no entities of your own, so --only-own would leave nothing. "
            f"Add your list with `onomast kb add {kb.path} FILE`."
        )
