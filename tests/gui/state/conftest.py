import pytest

from napari_cervix.slide.slide import Slide
from tests.support.gui_state import create_state


@pytest.fixture
def state(textured_slide_path):
    """State objects with the textured slide open."""
    state = create_state()
    state.slide_state.set_slide(Slide(textured_slide_path))
    return state
