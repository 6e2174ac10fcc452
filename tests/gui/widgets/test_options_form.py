import gc

from napari_cervix.gui.state.settings import SCREENING_SECTION
from napari_cervix.gui.widgets.options_form import OptionsForm
from napari_cervix.screening.options import ScreenOptions


def test_common_option_persists_and_collapsed_option_does_not(qapp):
    form = OptionsForm(ScreenOptions, SCREENING_SECTION, common=["preparation"])
    gc.collect()
    form.fields["preparation"].value = "conventional"
    form.fields["ink"].value = "screen"
    options = OptionsForm(ScreenOptions, SCREENING_SECTION, common=["preparation"]).get_options()
    assert (options.preparation, options.ink) == ("conventional", "skip")


def test_choice_is_displayed_in_words_and_keeps_its_value(qapp):
    form = OptionsForm(ScreenOptions, SCREENING_SECTION)
    field = form.fields["focus"]
    assert (field.current_choice, field.value) == ("Sharpest plane for each cell", "each-cell")
