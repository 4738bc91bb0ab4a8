// Package ahead lets actors play on while the clock is still at an earlier step, so
// that places work at the same time and answer many steps at once. It knows neither
// what a place is nor what any actor does.
//
// # Why the trace cannot change
//
// The clock plays every step as it would in one process. An actor sees no steps, so
// what it does follows from its messages and their times alone. A place that plays
// ahead writes a script: for each step, a mark of the messages that it has delivered,
// and their effects. When the clock comes to the place's next step, it gets those
// effects only if its own messages have that mark. Otherwise the run fails. So the
// rules below decide whether a run succeeds, and never what is in its trace.
//
// # The horizon
//
// A window is what a place is given to play: its part of this step, and its post-dated
// messages before a horizon. It orders them and what they cause with a clock.Agenda of
// its own. That gives its actors the clock's order as long as no other message reaches
// them: what happens elsewhere can put off a wake-up by some steps, but cannot move it
// past any of the place's own messages. There are two ways to know that none will.
//
// Alone. If all messages of this step are for one place, nothing else acts before the
// first post-dated message for another place, the first spawn, or the first message
// that the place itself sends out. The earliest of these is the horizon. The place also
// stops at a wake-up that it shares with another. This needs no promise, and so holds
// for users' own actors.
//
// Closed. Two partners, such as a site and its batch system, are closed if both promise
// to keep to each other, and each of their notices goes to an actor that absorbs it: see
// actors.Promise. A message is harmless if it is routine and for a closed pair, or if it
// is absorbed. By those promises a harmless message causes only harmless ones, none of
// them for another pair. So if this step is harmless and only closed pairs wait to be
// woken, no pair hears anything new before the first post-dated message that is not
// harmless. That is the horizon of all pairs, which play up to it at the same time.
//
// The end of a job is absorbed by an owner that gathers, as long as the owner has another
// to hear of. So the horizon is no later than the first message for the last of the pairs
// that have jobs of that owner. Until then this pair does nothing, and the owner waits.
//
// An absorbed message causes nothing, so it counts for neither rule and costs no round.
// It waits, and goes along with its place's next window.
package ahead
