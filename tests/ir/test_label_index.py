"""The index of alias labels may leave out only what a comparison of two labels would."""

from random import Random

from validator.core.memory import Access, Memory, Write
from validator.core.rewrite import RULES
from validator.core.terms import MEMORY, Terms
from validator.ir.analysis.bits import positions
from validator.ir.analysis.labels import LabelIndex
from validator.ir.program import Alias


def random_label(random):
    def some(chance):
        return frozenset(region for region in "abcd" if random.random() < chance)

    inside, every = some(0.3), frozenset(random.choice(["abcd", "abcd", "abcd", "ab", ""]))
    return Alias(
        inside, some(0.1), some(0.1), every, some(0.2) | (inside if random.random() < 0.8 else set())
    )


def spelled_out(label):
    return Alias(label.inside, label.outside | label.every - label.but, label.local)


def test_all_but_some_regions_means_the_same_as_a_list_of_the_others():
    random = Random(0)
    for _ in range(2000):
        a, b, same_run = random_label(random), random_label(random), random.random() < 0.5
        assert a.separators(b, same_run) == spelled_out(a).separators(spelled_out(b), same_run)


def test_what_the_index_calls_apart_is_separated_by_that_region():
    random, index, found = Random(1), LabelIndex(), 0
    labels = [random_label(random) for _ in range(150)]
    for number, label in enumerate(labels):
        index.add(label, 1 << number)
    for label in labels:
        for region, apart in index.apart_from(label):
            found += apart.bit_count()
            assert all(region in label.separators(labels[n], False) for n in positions(apart))
    assert found > 1000


def test_a_memory_with_many_labels_has_the_views_that_each_label_alone_gives():
    random, terms = Random(2), Terms(RULES)
    first, tags = terms.variable("memory", MEMORY), [None, *[(random_label(random), -1) for _ in range(30)]]
    memories = [Memory(terms, first, set())]
    for _ in range(400):
        memory = random.choice(memories[-4:])
        memories.append(memory.copy())
        place = Access(terms.variable("p", 16), 1, True, None)
        memory.writes.append(Write(place, terms.variable("v", 8), random.choice(tags)))
        for tag in random.sample(tags, 3):
            assert memory.term(tag) is Memory(terms, first, set(), memory.writes).term(tag)
    assert any(memory._index for memory in memories)
