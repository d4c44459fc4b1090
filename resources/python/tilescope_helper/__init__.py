"""What the helpers of Triton and cuTile share. It runs in the user's interpreter: Python 3.8 or newer, no packages."""
