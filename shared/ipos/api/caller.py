"""The service as one request sees it. Routes reach buildings only through here, so none can skip access."""

from dataclasses import dataclass
from pathlib import Path

from aws_lambda_powertools.event_handler import Request

from ipos.cloud.access import Directory
from ipos.cloud.cache import File, IndexCache
from ipos.cloud.digests import SIGNATURES
from ipos.cloud.state import State
from ipos.errors import NotReady
from ipos.index import SIGNATURE, Index


@dataclass(frozen=True)
class Caller:
    directory: Directory
    cache: IndexCache
    key: str | None

    @classmethod
    def of(cls, request: Request) -> "Caller":
        scheme, _, key = request.headers.get("authorization", "").partition(" ")
        bearer = key.strip() if scheme.lower() == "bearer" else None
        return cls(request.context["directory"], request.context["cache"], bearer)

    def buildings(self) -> list[State]:
        return self.directory.buildings(self.key)

    def building(self, building_id: str) -> State:
        return self.directory.building(building_id, self.key)

    @property
    def has_key(self) -> bool:
        return self.directory.holds_a_key(self.key)

    def index(self, building: State, needs: str | None = None) -> Index:
        """`needs` names a part. Until the building is ready, its absence does not show that there is none."""
        serving = building.serving
        if not serving or (needs and needs not in serving and building.status != "ready"):
            raise NotReady("this building's map is not ready yet")
        return self.cache.open(building.id, serving)

    def signatures(self, buildings: list[State]) -> dict[str, Path]:
        """The small file of each index by which a photo shortlists buildings."""
        files = {each.id: File.of(each.id, each.serving["photos"], SIGNATURE) for each in buildings}
        return dict(zip(files, self.cache.fetch(list(files.values()), SIGNATURES), strict=True))
