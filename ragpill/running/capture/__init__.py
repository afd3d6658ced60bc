"""Collects the spans that the app makes during an attempt, without any change to the app."""

from ragpill.running.capture.hooks import capturing
from ragpill.running.capture.recording import Recording

__all__ = ["Recording", "capturing"]
