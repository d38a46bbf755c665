"""Single outputs as a report shows them: judged, cut into steps beside the true ones, and with a token marked."""
