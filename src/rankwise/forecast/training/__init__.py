"""The judged lists that a forecaster learns from. No model has seen what judges its lists."""
