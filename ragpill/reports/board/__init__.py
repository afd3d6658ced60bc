"""Shows a board. Each format's module has `write_board(board, path)`."""

from ragpill.reports.board.terminal import print_board

__all__ = ["print_board"]
