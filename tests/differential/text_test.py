import itertools

import numpy as np
import pytest
from single_node import Case, assert_agrees, assert_draws_agree

WORDS = ["", "a", "A", "ab", "a b", " a  b ", "a,b,", ",", ",,a", "a\tb\nc", "Éß", " "]


def words(d, shape):
    return d.among(WORDS, shape, object)


def string_concat(d):
    shape = d.shape()
    return Case("StringConcat", [words(d, d.broadcastable(shape)) for _ in range(2)], opset=20)


def string_split(d):
    return Case(
        "StringSplit",
        [words(d, d.shape(0, 2))],
        opset=20,
        outputs=2,
        delimiter=d.one_of(None, "", ",", " ", "a,"),
        maxsplit=d.one_of(None, None, -1, 0, 1, 2),
    )


def string_normalizer(d):
    return Case(
        "StringNormalizer",
        [words(d, d.near(d.one_of([d.size()], [1, d.size()]), 0.1))],
        opset=10,
        case_change_action=d.one_of(None, "LOWER", "UPPER"),
        is_case_sensitive=d.flag(),
        stopwords=d.maybe(d.sample(WORDS, d.randint(1, 8))),
        locale="C.UTF-8",
    )


def regex_full_match(d):
    patterns = [
        "",
        "a*",
        ".*",
        r"\w+",
        r"\s*a.*",
        "(?i)ab?",
        "[^,]+",
        "^a$|,{1,2}a?",
        "..",
        "(?s).+",
    ]
    return Case("RegexFullMatch", [words(d, d.shape())], opset=20, pattern=d.choice(patterns))


def tf_idf_vectorizer(d):
    longest, dtype = d.randint(1, 3), d.one_of("int32", "int64", object)
    tokens = ["a", "b", "c"] if dtype is object else [1, 2, 3]
    grams = [
        d.sample(list(itertools.product(tokens, repeat=n)), d.randint(0, 3)) for n in (1, 2, 3)
    ]
    pool = [token for group in grams for gram in group for token in gram]
    count = sum(map(len, grams))
    return pool and Case(
        "TfIdfVectorizer",
        [d.among(tokens, [*d.shape(0, 1), *d.one_of([], [0], [1], [9], [9])], dtype)],
        opset=9,
        mode=d.one_of("TF", "IDF", "TFIDF"),
        min_gram_length=d.randint(1, longest),
        max_gram_length=longest,
        max_skip_count=d.randint(0, 2),
        ngram_counts=[0, len(grams[0]), len(grams[0]) + 2 * len(grams[1])],
        ngram_indexes=d.one_of(d.sample(range(count), count), d.ints(count, 0, count - 1)),
        weights=d.maybe(d.choices([0.5, 2.0, 3.0], k=count)),
        **{"pool_strings" if dtype is object else "pool_int64s": pool},
    )


def tokenizer(d):
    texts = d.among(["", "a", "ab  c,dé", "éé abb, a", "1 b22"], d.shape(1, 2), object)
    patterns = [" ", ",", "b*", r"\w+", "a|abb", r"\b\w\w+\b", "^a", "[0-9]+|é"]
    how = d.one_of(
        {"tokenexp": d.choice([".", *patterns])},
        {"separators": d.one_of([""], d.sample(patterns, 2))},
    )
    options = {"mark": d.randint(0, 1), "mincharnum": d.one_of(1, 1, 2), "pad_value": "#"}
    return Case("com.microsoft.Tokenizer", [texts], opset=1, **how, **options)


@pytest.mark.parametrize(
    "make_case",
    [
        string_concat,
        string_split,
        string_normalizer,
        regex_full_match,
        tf_idf_vectorizer,
        tokenizer,
    ],
)
def test_edges(make_case):
    assert_draws_agree(make_case)


@pytest.mark.parametrize(
    "case",
    [Case("StringSplit", [np.array([" a\tb  c "], object)], opset=20, outputs=2)],
    ids=lambda case: case.op,
)
def test_rare_cases(case):
    assert_agrees(case)


@pytest.mark.parametrize("pattern", ["(?<n>a)b", r"[(?<n>]+(?<m>b)", r"\(?<n>|(?<m>ab)"])
def test_a_named_group(pattern):
    texts = np.array(["ab", "Pb", "<b", "<n>", "(P<n>"], object)
    assert_agrees(Case("RegexFullMatch", [texts], pattern=pattern))
