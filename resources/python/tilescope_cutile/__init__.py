"""The front end for installed versions of cuTile."""
