"""How far a job has come."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Summary:
    """What `pg.run` returns. Once the job has ended, `ran + failed + resumed` is `total`."""

    results: Path  # The file with a line for each input.
    total: int
    ran: int
    failed: int
    resumed: int  # Inputs that an earlier job had done.
    skipped: int  # Files in the folders that are not images.
    seconds: float  # Without loading the model and finding the inputs.

    @property
    def rate(self) -> float:
        """The inputs that ran or failed in each second."""
        return (self.ran + self.failed) / self.seconds if self.seconds else 0.0

    def __str__(self) -> str:
        counts = [f"{self.ran} ran", f"{self.failed} failed"]
        counts += [f"{self.skipped} other files skipped"] if self.skipped else []
        counts += [f"{self.resumed} done earlier"] if self.resumed else []
        pace = f" {self.seconds:.1f} s, at {self.rate:.1f} images/s." if self.seconds else ""
        return f"{', '.join(counts)}.{pace} Results: {self.results}"
