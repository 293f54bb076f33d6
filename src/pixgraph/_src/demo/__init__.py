"""The demo: parts on a tray, straightened, labelled and matched to their places."""
