import pytest
from hypothesis import strategies as st

from nbdiag.backend.libraries.opencv.functions import _CONVERSIONS
from nbdiag.backend.libraries.opencv.images import dtype_of_code
from tests.support.differential import array, examples
from tests.support.expressions import agree
from tests.support.notebook import diagnose, run_passing

cv2 = pytest.importorskip("cv2")

SHAPES = st.sampled_from([(6, 5), (6, 5, 1), (6, 5, 2), (6, 5, 3), (6, 5, 4), (3, 6, 5)])
images = st.builds(array, SHAPES, st.sampled_from(["uint8", "uint8", "uint16", "float32", "float64", "int64"]))
CODES = [code for codes, *_ in _CONVERSIONS for code in codes.split()]
SETUP = """
    import cv2, numpy as np
    colour, gray = np.zeros((10, 14, 3), np.uint8), np.zeros((10, 14), np.uint8)
"""


@pytest.mark.parametrize("code", CODES)
@examples(images, count=40)
def test_colour_conversion(code, x):
    agree(f"cv2.cvtColor(x, cv2.COLOR_{code})", {"cv2": cv2, "x": x})


@pytest.mark.parametrize("call", ["Canny(x, 1, 2)", "equalizeHist(x)", "adaptiveThreshold(x, 255, 0, 0, 3, 1)"])
@examples(images, count=40)
def test_an_op_on_bytes(call, x):
    agree(f"cv2.{call}", {"cv2": cv2, "x": x})


@pytest.mark.parametrize(
    "call",
    [
        *["resize(x, (4, 3))", "GaussianBlur(x, (3, 3), 0)", "blur(x, (3, 3))", "medianBlur(x, 3)", "flip(x, 0)"],
        *["dilate(x, None)", "erode(x, None)", "threshold(x, 1, 2, 0)"],
    ],
)
@examples(images, count=30)
def test_a_filter(call, x):
    agree(f"cv2.{call}", {"cv2": cv2, "x": x}, foresees=False, knows=x.dtype != "int64")


def test_a_type_code_is_read_as_this_version_packs_it():
    assert [dtype_of_code(code) for code in (cv2.CV_8UC3, cv2.CV_32FC2, cv2.CV_64F)] == ["uint8", "float32", "float64"]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("cvtColor(gray, cv2.COLOR_BGR2GRAY)", "`gray` has 1 channel, but `cvtColor` takes 3 or 4"),
        ("cvtColor(colour / 2, cv2.COLOR_BGR2XYZ)", "`colour / 2` is float64, but `cvtColor` takes uint8, uint16 or"),
        ("Canny(gray / 2, 1, 2)", "`gray / 2` is float64, but `Canny` takes uint8"),
        ("resize(colour[5:5], (2, 2))", "`colour[5:5]` is empty, with shape (0, 14, 3)"),
        ("addWeighted(colour, 1, colour[:5], 1, 0)", "`addWeighted` needs the same height"),
        ("bitwise_and(colour, colour, mask=gray / 2)", "`gray / 2` is float64"),
        ("vconcat([colour, gray])", "the same number of channels"),
        ("fillPoly(gray, [np.ones((4, 2))], 1)", "`np.ones((4, 2))` is float64, but `fillPoly` takes int32"),
        ("circle(gray, (14 / 2, 5), 2, 1)", "`(14 / 2, 5)` holds a float"),
        ("circle(colour[..., ::-1], (7, 5), 2, 1)", "is not contiguous"),
        ("resize(colour, (3, 3, 3))", None),
    ],
)
def test_the_cause(call, cause):
    found = diagnose(SETUP, f"cv2.{call}").cause
    assert cause in found if cause else found is None


def test_an_image_that_was_not_read():
    assert "`photo` is None" in diagnose(SETUP, "photo = cv2.imread('missing.png')\ncv2.resize(photo, (2, 2))").cause


@pytest.mark.parametrize(
    ("call", "edit"),
    [
        ("equalizeHist(colour)", "cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY)"),
        ("findContours(gray > 0, 0, 1)", "astype(np.uint8)"),
        ("Laplacian(np.float32(gray), cv2.CV_64F)", "float"),
    ],
)
def test_the_edit_runs(call, edit):
    diagnosed = diagnose(SETUP, f"cv2.{call}")
    assert edit in diagnosed.edits[0]
    run_passing(*diagnosed.mended())


def test_fractions_are_never_cast_to_bytes():
    assert diagnose(SETUP, "cv2.equalizeHist(gray / 255)").edits == []
