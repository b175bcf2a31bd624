# A synthetic building: its videos are rendered from a seed, and its position is made up.
# The places and links come from the CSV beside each video. Nothing below is needed for a route.
name: Sample Building (synthetic)
public: true
position: {lat: -45.867, lon: 170.518}

places:
  Floor 1/Lobby: {say: Entrance lobby, kind: exit}
  Floor 1/Corridor: {say: First-floor corridor, kind: corridor}
  Floor 1/Kitchen: {say: Kitchen, kind: room, note: Sockets are beside the door.}
  Floor 1/Toilets: {kind: toilet}
  Floor 2/Landing: {say: Second-floor landing}
  Floor 2/Corridor: {say: Second-floor corridor, kind: corridor, hazard: Noticeboards stand out from the walls.}
  Floor 2/Library: {say: Library, kind: room}
  Floor 2/Toilets: {kind: toilet}
  Floor 3/Landing: {say: Third-floor landing}
  Floor 3/Corridor: {say: Third-floor corridor, kind: corridor}
  Floor 3/Study: {say: Study, kind: room}
  Floor 3/Toilets: {kind: toilet}
