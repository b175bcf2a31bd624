# A synthetic building: its photos are rendered from a seed, and its position is made up.
name: Sample Building (synthetic)
public: true
position: {lat: -45.867, lon: 170.518}

places:
  Floor 1/Lobby: {say: Entrance lobby, note: The lift is in the north wall.}
  Floor 1/Corridor: {say: First-floor corridor, kind: corridor}
  Floor 1/Kitchen: {say: Kitchen, kind: room, note: Sockets are beside the door.}
  Floor 2/Landing: {say: Second-floor landing}
  Floor 2/Corridor: {say: Second-floor corridor, kind: corridor, hazard: Cabinets stand along the walls.}
  Floor 2/Library: {say: Library, kind: room}

links:
  - {between: [Floor 1/Lobby, Floor 1/Corridor], by: corridor, metres: 9, bearing: east}
  - {between: [Floor 1/Corridor, Floor 1/Kitchen], by: door, metres: 4, bearing: north}
  - {between: [Floor 2/Landing, Floor 2/Corridor], by: corridor, metres: 9, bearing: east}
  - {between: [Floor 2/Corridor, Floor 2/Library], by: door, metres: 4, bearing: north}
  - {between: [Floor 1/Lobby, Floor 2/Landing], by: lift, going: up, bearing: north, bearing_back: north}
  - between: [Floor 1/Corridor, Floor 2/Corridor]
    by: stairs
    going: up
    metres: 8
    bearing: south
    bearing_back: south
    note: Two flights, with a handrail on both sides.
