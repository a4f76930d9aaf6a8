import re
from pathlib import Path

import pytest

import nbdiag
from nbdiag.diagnose.topics import TOPIC_NAMES, TOPICS, topic_text


def set_up(topic):
    for module in re.findall(r"^import (\w+)", topic.setup, re.MULTILINE):
        pytest.importorskip(module)
    namespace = {}
    exec(topic.setup, namespace)
    return namespace


@pytest.mark.parametrize("topic", TOPICS.values(), ids=TOPIC_NAMES)
def test_the_broken_example_fails_as_stated(topic):
    namespace = set_up(topic)
    with pytest.raises(Exception) as caught:
        exec(topic.broken, namespace)
    assert topic.raises in [cls.__name__ for cls in caught.type.__mro__]


@pytest.mark.parametrize("topic", TOPICS.values(), ids=TOPIC_NAMES)
def test_the_mended_example_runs(topic):
    exec(topic.mended, set_up(topic))


@pytest.mark.parametrize("name", TOPIC_NAMES)
def test_the_text_is_short_and_holds_both_examples(name):
    text = topic_text(name)
    assert len(text.splitlines()) <= 20
    for line in (TOPICS[name].broken + "\n" + TOPICS[name].mended).splitlines():
        assert line in text


def test_an_unknown_topic_has_no_text():
    assert topic_text("nothing") is None


def test_every_topic_that_a_rule_points_to_exists():
    sources = (path.read_text(encoding="utf-8") for path in Path(nbdiag.__path__[0]).rglob("*.py"))
    pointed_to = {name for source in sources for name in re.findall(r'topic="([^"]+)"', source)}
    assert pointed_to
    assert pointed_to <= set(TOPIC_NAMES)
