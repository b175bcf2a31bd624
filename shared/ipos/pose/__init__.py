"""6-DoF camera poses from 3D models of places (thesis, chapter 9)."""
