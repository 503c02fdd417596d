"""Why a hand was rejected, in the terms of the model's recipe."""
