"""The page: its tabs and its look."""

from html import escape
from pathlib import Path
from typing import Any

import gradio as gr
from fastapi import FastAPI

from gm_pipelines import __version__, limits
from gm_pipelines.app.records_tab import RecordsTab
from gm_pipelines.app.runs import Sessions
from gm_pipelines.app.wavefield_tab import WavefieldTab

_HERE = Path(__file__).parent
_TITLE = "gm-pipelines"
_HOUR, _DAY = 3600, 86_400


def web_app(work: Path) -> FastAPI:
    sessions = Sessions(work)
    with gr.Blocks(
        title=_TITLE, analytics_enabled=False, fill_width=True, delete_cache=(_HOUR, _DAY)
    ) as page:
        name = f"<b>{_TITLE}</b> {escape(__version__)}"
        gr.HTML(f"{name} · earthquake ground motion", elem_id="masthead")
        with gr.Tabs(elem_id="products"):
            with gr.Tab("Records"):
                RecordsTab(sessions, page)
            with gr.Tab("Wavefield") as tab:
                WavefieldTab(sessions, tab)
        page.unload(sessions.close)
    report_style = (_HERE.parent / "reports/templates/page.css").read_text("utf-8")
    own_style = (_HERE / "style.css").read_text("utf-8")
    return gr.mount_gradio_app(
        FastAPI(openapi_url=None, lifespan=sessions.lifespan),
        page,
        "/",
        theme=_theme(),
        head=f"<style>div.sheet {{{report_style}}} {own_style}</style>",
        js="document.body.classList.remove('dark')",  # the charts are drawn for white paper
        footer_links=[],
        run_history=False,
        enable_monitoring=False,
        show_error=False,
        ssr_mode=False,
        max_file_size=limits.MAX_FILE_BYTES,
    )


def _theme() -> Any:
    theme = gr.themes.Base(
        primary_hue="blue",
        neutral_hue="slate",
        spacing_size="sm",
        radius_size="sm",
        font=["system-ui", "Segoe UI", "Helvetica", "Arial", "sans-serif"],
        font_mono=["ui-monospace", "Consolas", "monospace"],
    )
    return theme.set(
        button_primary_background_fill="#17508f",
        button_primary_background_fill_hover="#1f63ad",
        color_accent="#17508f",
        block_title_text_color="#1c2430",
        block_title_text_weight="600",
        block_title_text_size="13px",
        block_info_text_color="#5b6573",
        block_info_text_size="11.5px",
        input_background_fill="white",
        input_border_width="1px",
        input_border_color="#c3cad4",
    )
