import json

import pytest
import vl_convert
from hypothesis import example, given, settings
from hypothesis import strategies as st
from jinja2 import UndefinedError

from certeza.report.pages import chart_library, embed_json, environment


@settings(max_examples=50)
@given(st.text())
@example("</script><!-- ' &amp;")
def test_embedded_text_cannot_leave_its_script_or_attribute(text):
    embedded = embed_json({"label": text})
    assert not set(embedded) & set("<>&'")
    assert json.loads(embedded) == {"label": text}


def test_templates_escape_text_and_refuse_unknown_names():
    template = environment().from_string("{{ label }}")
    assert template.render(label="<b>") == "&lt;b&gt;"
    with pytest.raises(UndefinedError):
        template.render()


def test_the_chart_library_is_bundled_once_and_whole(tmp_path, monkeypatch):
    monkeypatch.setenv("CERTEZA_CACHE", str(tmp_path))
    outcomes = [OSError("interrupted"), "window.vegaEmbed = 1"]

    def bundle(_snippet):
        if isinstance(outcome := outcomes.pop(0), OSError):
            raise outcome
        return outcome

    monkeypatch.setattr(vl_convert, "javascript_bundle", bundle)
    with pytest.raises(OSError, match="interrupted"):
        chart_library()
    assert not list(tmp_path.iterdir())
    assert chart_library().read_text() == chart_library().read_text() == "window.vegaEmbed = 1"
