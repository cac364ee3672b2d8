"""Where a command's time goes, from a look at its main thread's stack a hundred times a second."""

import atexit
import json
import sys
import threading
import time
import traceback
from collections import Counter
from pathlib import Path

# A look counts for the first stage here that has a function anywhere on the stack.
STAGES = {
    "start-up": {"_find_and_load", "Dispatcher.compile"},
    "reading": {"read_interactions", "read_items", "Inputs.documents", "load"},
    "card": {"judge_recommender", "judge_ranker"},
    "gate": {"Gate.check_data", "Gate.check_model"},
    "settings": {"IALS._choose", "EASE.ridge_for", "best_trend_half_life"},
    "second stage": {"_Fit._examples_from", "_Fit._combined"},
    "strength": {"Diversified._wrap"},
    "fitting": {"Recommender.prepared", "ScorerModel.fit_on", "Ranker.fit"},
    "forecasts": {"Forecaster.fit", "Forecaster.predict"},
    "re-ranking": {"RerankStage.apply"},
    "ranking": {"Pipeline.answer"},
    "writing": {"Model.save", "emit"},
}
_PAUSE = 0.01


def record(path):
    """Watch this process from now on, and write each stage's seconds when it ends."""
    seconds, main = Counter(), threading.main_thread().ident

    def watch():
        last = time.perf_counter()
        while True:
            time.sleep(_PAUSE)
            frames = traceback.walk_stack(sys._current_frames()[main])
            running = {frame.f_code.co_qualname for frame, _ in frames}
            stage = next((name for name, own in STAGES.items() if own & running), "other")
            now = time.perf_counter()
            seconds[stage] += now - last
            last = now

    threading.Thread(target=watch, daemon=True).start()
    atexit.register(lambda: Path(path).write_text(json.dumps(dict(seconds)), encoding="utf-8"))
