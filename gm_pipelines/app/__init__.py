"""The app in a browser: a thin front on the same requests as the command line."""
