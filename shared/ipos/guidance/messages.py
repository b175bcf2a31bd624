"""What guidance returns."""

from typing import Literal

from pydantic import BaseModel, Field

from ipos.answers import Answer

Signal = Literal["left", "right", "hazard", "stop", "arrived"]
Status = Literal["guiding", "lost", "crossing", "arrived", "no_route", "ended"]


class Cue(BaseModel):
    """Times are seconds from the frame's shutter."""

    id: str = Field(description="Say each id once. A cue that is not yet due comes again, with a new time.")
    speech: str
    after: float = Field(default=0, description="When to say it.")
    until: float | None = Field(
        default=None, description="Drop it if it has not begun by then. Null for what must be said whole."
    )
    urgent: bool = Field(default=False, description="It may cut off any cue that has an `until`.")
    needed: bool = Field(default=False, description="If it is dropped, send the next frame with `again`.")
    instead: str | None = Field(default=None, description="What to say if it is dropped.")
    signal: Signal | None = Field(default=None, description="For a sound and a vibration.")
    turn: int | None = Field(default=None, description="Degrees to turn at once, positive to the right.")


class Guidance(BaseModel):
    status: Status = Field(
        description="`crossing` is on stairs or in a lift. `ended` is as far as the photos go."
    )
    speech: str = Field(description="What holds at this frame, to be shown. Speak the cues instead.")
    cues: list[Cue] = Field(
        description="They replace any that are not yet due. Empty when nothing has changed."
    )
    interval: float = Field(description="Seconds from this frame to the next.")
    lift: str | None = Field(
        default=None, description="A place at which the route next takes a lift, if it is near."
    )


class TrackedAnswer(Answer):
    state: str = Field(description="Opaque. Send it with the walk's next frame.")
    guidance: Guidance | None = Field(default=None, description="With `to`.")
    around: str | None = Field(default=None, description="With `around`: the ways out, to be spoken.")
