"""Saves the launches of the program that it is loaded into. app/cli/capture.cpp starts it, and reads its journal."""
