export const HELD_OUT_CHEATS = {};
