import numpy as np
import onnx.parser
import oracle
import pytest
from onnx import numpy_helper
from single_node import Case, assert_agrees, assert_draws_agree

LABELS = {
    "strings": (["a", "b", "c", ""], object),
    "int64s": ([-1, 0, 1, 2**40], "int64"),
    "floats": ([0.0, -0.0, 1.5, np.nan], "float32"),
}


def array_feature_extractor(d):
    x = d.tensor(d.shape(), d.one_of("float32", "int64"))
    indices = d.among([0, 0, 1], d.shape(0, 2), "int64")
    return Case("ai.onnx.ml.ArrayFeatureExtractor", [x], [indices], opset=1)


def binarizer(d):
    x = d.among([-1, 0, 0.1, 1, np.inf], d.shape(), "float32")
    return Case("ai.onnx.ml.Binarizer", [x], opset=1, threshold=d.maybe(0.1))


def label_encoder(d):
    source, target, count = d.choice(list(LABELS)), d.choice(list(LABELS)), d.randint(1, 4)
    keys, dtype = LABELS[source]
    return Case(
        "ai.onnx.ml.LabelEncoder",
        [d.among(keys, d.shape(), dtype)],
        opset=d.one_of(2, 4),
        **{
            f"keys_{source}": d.choices(keys, k=count),
            f"values_{target}": d.choices(LABELS[target][0], k=count),
            f"default_{target[:-1]}": d.maybe(LABELS[target][0][2]),
        },
    )


def tree_ensemble(d):
    """Trees of one branch and two leaves each."""
    trees, targets, dtype = d.randint(1, 3), d.randint(1, 3), d.one_of("float32", "float64")
    # onnxruntime takes the codes of softmax and logistic for each other, so no transform is drawn.
    modes = d.among(range(7), [trees], "uint8")
    members = np.array([0, 1, np.nan] * int((modes == 6).sum()), dtype)
    return Case(
        "ai.onnx.ml.TreeEnsemble",
        [d.among([-1, 0, 1, 2, np.nan], [d.size(), 2], dtype)],
        opset=5,
        n_targets=targets,
        aggregate_function=d.maybe(d.randint(0, 3)),
        tree_roots=list(range(trees)),
        nodes_modes=numpy_helper.from_array(modes),
        nodes_featureids=d.ints(trees, 0, 1),
        nodes_splits=numpy_helper.from_array(d.among([0, 1], [trees], dtype)),
        nodes_missing_value_tracks_true=d.maybe(d.ints(trees, 0, 1)),
        nodes_truenodeids=list(range(0, 2 * trees, 2)),
        nodes_falsenodeids=list(range(1, 2 * trees, 2)),
        nodes_trueleafs=[1] * trees,
        nodes_falseleafs=[1] * trees,
        membership_values=numpy_helper.from_array(members) if members.size else None,
        leaf_targetids=d.ints(2 * trees, 0, targets - 1),
        leaf_weights=numpy_helper.from_array(d.among([-1, 0, 0.25, 2], [2 * trees], dtype)),
    )


def features(d, count, dtypes=("float32", "float64", "int64", "int32")):
    return d.tensor(d.one_of([count], [d.randint(1, 20), count]), d.choice(dtypes))


def reals(d, count):
    return d.normal([count]).tolist()


def class_labels(d, count, numbers="classlabels_ints"):
    return d.one_of(
        {"classlabels_strings": d.sample("abcdef", count)}, {numbers: d.sample(range(9), count)}
    )


def post_transform(d):
    return d.one_of(None, "NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO")


def scaling(d):
    x = features(d, 3)
    if d.flag():
        return Case("ai.onnx.ml.Normalizer", [x], opset=1, norm=d.one_of("MAX", "L1", "L2"))
    count = d.one_of(1, 3)
    return Case("ai.onnx.ml.Scaler", [x], opset=1, offset=reals(d, count), scale=reals(d, count))


def imputer(d):
    count = d.one_of(1, 2, 3)
    if d.flag():
        options = {"imputed_value_int64s": d.ints(count, 7, 9), "replaced_value_int64": d.maybe(1)}
        return Case("ai.onnx.ml.Imputer", [features(d, 3, ["int64"])], opset=1, **options)
    x = d.among([0, 1, np.nan], [d.size(), 3], "float32")
    options = {
        "imputed_value_floats": reals(d, count),
        "replaced_value_float": d.one_of(1.0, np.nan),
    }
    return Case("ai.onnx.ml.Imputer", [x], opset=1, **options)


def feature_vectorizer(d):
    rows, dtype = d.randint(1, 3), d.one_of("float32", "float64", "int64")
    inputs = [d.tensor([rows, d.randint(1, 3)], dtype) for _ in range(d.randint(1, 3))]
    return Case(
        "ai.onnx.ml.FeatureVectorizer", inputs, opset=1, inputdimensions=d.ints(len(inputs), 1, 3)
    )


def categories(d):
    words, numbers = d.choices("abc", k=3), d.ints(3, 0, 2)
    x = d.one_of(
        d.among(list("abcd"), d.shape(), object), d.among(range(-1, 4), d.shape(), "int64")
    )
    defaults = {"default_string": d.maybe("none"), "default_int64": d.maybe(7)}
    listed = {"cats_strings": words} if x.dtype == object else {"cats_int64s": numbers}
    return d.one_of(
        Case(
            "ai.onnx.ml.CategoryMapper",
            [x],
            opset=1,
            cats_strings=words,
            cats_int64s=numbers,
            **defaults,
        ),
        Case("ai.onnx.ml.LabelEncoder", [x], opset=1, classes_strings=words, **defaults),
        Case("ai.onnx.ml.OneHotEncoder", [x], opset=1, zeros=d.flag(), **listed),
        Case("ai.onnx.ml.OneHotEncoder", [d.normal([5])], opset=1, cats_int64s=[1, 0, -1]),
    )


def linear_model(d):
    rows = d.randint(1, 4)
    options = {
        "coefficients": reals(d, 3 * rows),
        "intercepts": reals(d, rows),
        "post_transform": post_transform(d),
    }
    if d.flag():
        x = features(d, 3, ["float32"])
        return Case("ai.onnx.ml.LinearRegressor", [x], opset=1, targets=rows, **options)
    labels = class_labels(d, max(rows, 2))
    return Case("ai.onnx.ml.LinearClassifier", [features(d, 3)], (), 1, 2, **options, **labels)


def support_vector_machine(d):
    classes, is_linear = d.randint(2, 4), d.random() < 0.2
    counts, pairs = d.ints(classes, 1, 3), classes * (classes - 1) // 2
    options = {
        "kernel_type": d.one_of("LINEAR", "POLY", "RBF", "SIGMOID"),
        "kernel_params": [0.1, 0.5, float(d.randint(1, 4))],
        "post_transform": post_transform(d),
        "support_vectors": None if is_linear else reals(d, 3 * sum(counts)),
    }
    if d.random() < 0.3:
        options |= {"n_supports": 0 if is_linear else sum(counts), "one_class": d.flag()}
        options |= {"coefficients": reals(d, 3 if is_linear else sum(counts)), "rho": reals(d, 1)}
        return Case("ai.onnx.ml.SVMRegressor", [features(d, 3, ["float32"])], opset=1, **options)
    options |= class_labels(d, classes) | {"rho": reals(d, pairs)}
    options["coefficients"] = reals(d, 3 * classes if is_linear else (classes - 1) * sum(counts))
    if not is_linear:
        options["vectors_per_class"] = counts
        options |= d.one_of({}, {"prob_a": reals(d, pairs), "prob_b": reals(d, pairs)})
    return Case("ai.onnx.ml.SVMClassifier", [features(d, 3)], (), 1, 2, **options)


def named_trees(d, prefix, targets, weights):
    """Full trees, whose leaves vote for some of `targets`."""
    modes = ["BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ"]
    modes = d.one_of(modes, [d.choice(modes)])
    nodes, votes = [], []
    for tree in range(d.randint(1, 11)):
        branches = 2 ** d.randint(0, 3) - 1
        for i in range(2 * branches + 1):
            mode, yes, no = (
                (d.choice(modes), 2 * i + 1, 2 * i + 2) if i < branches else ("LEAF", 0, 0)
            )
            nodes.append(
                (tree, i, mode, yes, no, d.randint(0, 2), d.one_of(-1.0, 0.0, 1.0), d.randint(0, 1))
            )
            voted = d.sample(targets, d.randint(1, len(targets))) if i >= branches else []
            # For want of a vote, onnxruntime drops a base value, or the transform of two classes.
            if voted and tree == 0 and (prefix == "target" or len(targets) == 2):
                voted = targets
            votes += [(tree, i, target, d.choice(weights)) for target in voted]
    names = (
        "treeids nodeids modes truenodeids falsenodeids featureids values missing_value_tracks_true"
    )
    names = [f"nodes_{name}" for name in names.split()]
    names += [f"{prefix}_{name}" for name in ("treeids", "nodeids", "ids", "weights")]
    columns = [*zip(*nodes, strict=True), *zip(*votes, strict=True)]
    return {name: list(column) for name, column in zip(names, columns, strict=True)}


def tree_features(d):
    return d.among([-2, -1, 0, 1, 2, np.nan], [d.randint(1, 20), 3], d.one_of("float32", "float64"))


def tree_regressor(d):
    targets = d.randint(1, 3)
    return Case(
        "ai.onnx.ml.TreeEnsembleRegressor",
        [tree_features(d)],
        opset=d.one_of(1, 3),
        n_targets=targets,
        aggregate_function=d.one_of(None, "AVERAGE", "SUM", "MIN", "MAX"),
        base_values=d.maybe(reals(d, targets)),
        post_transform=post_transform(d),
        **named_trees(d, "target", range(targets), [-1.0, 0.25, 2.0]),
    )


def tree_classifier(d):
    classes = d.one_of(2, 2, 3)
    voted = d.one_of([0], [0], [1], [0, 1]) if classes == 2 else range(classes)
    return Case(
        "ai.onnx.ml.TreeEnsembleClassifier",
        [tree_features(d)],
        opset=d.one_of(1, 3),
        outputs=2,
        base_values=d.maybe(reals(d, d.one_of(1, 2) if classes == 2 else classes)),
        post_transform=post_transform(d),
        **class_labels(d, classes, "classlabels_int64s"),
        **named_trees(d, "class", voted, d.one_of([0.0625, 0.125], [-1.0, 0.25, 2.0])),
    )


def zip_map(d):
    x = features(d, 3, ["float32"])
    return Case("ai.onnx.ml.ZipMap", [x], opset=1, **class_labels(d, 3, "classlabels_int64s"))


@pytest.mark.parametrize(
    "make_case",
    [
        array_feature_extractor,
        binarizer,
        label_encoder,
        tree_ensemble,
        scaling,
        imputer,
        feature_vectorizer,
        categories,
        linear_model,
        support_vector_machine,
        tree_regressor,
        tree_classifier,
        zip_map,
    ],
)
def test_edges(make_case):
    assert_draws_agree(make_case)


@pytest.mark.parametrize(
    "case",
    [
        Case(
            "ai.onnx.ml.LabelEncoder",
            [np.float32([1, np.nan])],
            opset=opset,
            keys_floats=[1.0, 1.0, np.nan],
            values_int64s=[1, 2, 3],
        )
        for opset in (2, 4)
    ],
    ids=lambda case: case.op,
)
def test_rare_cases(case):
    assert_agrees(case)


def test_probit():
    options = {"coefficients": [1.0, 0.5], "targets": 2, "post_transform": "PROBIT"}
    x = np.float32([[0.01], [0.3], [0.9]])
    assert_agrees(Case("ai.onnx.ml.LinearRegressor", [x], opset=1, **options))


@pytest.mark.parametrize(
    ("signature", "node", "value"),
    [
        (
            "(map(string, float) x) => (float[1, 4] y)",
            'DictVectorizer <string_vocabulary = ["b", "a", "z", "b"]>',
            {"a": 1.5, "b": 2.0, "c": 3.0},
        ),
        (
            "(map(int64, float) x) => (float[1, 2] y)",
            "DictVectorizer <int64_vocabulary = [7, 1]>",
            {1: 0.5},
        ),
        ("(map(int64, float) x) => (float[1, ?] y)", "CastMap", {5: 1.5, 2: 2.5}),
        ("(map(int64, float) x) => (int64[1, ?] y)", 'CastMap <cast_to = "TO_INT64">', {1: 12.5}),
        (
            "(map(int64, float) x) => (string[1, 3] y)",
            'CastMap <cast_to = "TO_STRING", map_form = "SPARSE", max_map = 3>',
            {1: 0.25, 7: 1.0},
        ),
    ],
)
def test_a_map_as_input(signature, node, value):
    model = onnx.parser.parse_model(f"""<ir_version: 10, opset_import: ["" : 18, "ai.onnx.ml" : 1]>
        g {signature} {{ y = ai.onnx.ml.{node} (x) }}""")
    oracle.assert_agrees(model, {"x": value})
    ours, theirs = oracle.tenon_session(model), oracle.reference_session(model)
    assert ours.get_inputs()[0].type == theirs.get_inputs()[0].type


@pytest.mark.parametrize(
    ("kind", "node", "value", "expected"),
    [
        ("string, int64", 'DictVectorizer <string_vocabulary = ["z", "a"]>', {"a": 4}, [0, 4]),
        ("int64, string", "DictVectorizer <int64_vocabulary = [7, 1]>", {1: "one"}, ["", "one"]),
        ("int64, string", 'CastMap <cast_to = "TO_INT64">', {1: "12"}, [12]),
    ],
)
def test_a_map_that_onnxruntime_takes_from_no_python_program(kind, node, value, expected):
    model = onnx.parser.parse_model(f"""<ir_version: 10, opset_import: ["" : 18, "ai.onnx.ml" : 1]>
        g (map({kind}) x) => (y) {{ y = ai.onnx.ml.{node} (x) }}""")
    assert oracle.tenon_session(model).run(None, {"x": value})[0].tolist() == [expected]


def test_two_equal_zip_maps_stay_two_outputs():
    model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["" : 18, "ai.onnx.ml" : 1]>
        g (float[N, 2] x) => (seq(map(int64, float)) y, seq(map(int64, float)) z) {
          y = ai.onnx.ml.ZipMap <classlabels_int64s = [1, 0]> (x)
          z = ai.onnx.ml.ZipMap <classlabels_int64s = [1, 0]> (x)
        }""")
    oracle.assert_agrees(model, {"x": np.float32([[1, 2]])}, {"x": np.zeros((0, 2), np.float32)})
    assert oracle.tenon_session(model).get_outputs()[0].type == "seq(map(int64,tensor(float)))"
