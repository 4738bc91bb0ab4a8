package main

import (
	"math"
	"math/rand/v2"
)

const (
	timeStep = 1e-3
	// softening is added to squared distances. It bounds the force between close
	// bodies, and makes that of a body on itself zero.
	softening = 1e-3
)

type vector struct{ X, Y, Z float64 }

type body struct{ Position, Velocity vector }

// scatter returns bodies at rest in the unit cube, the same ones every time.
func scatter(n int) []body {
	r := rand.New(rand.NewPCG(1, 2))
	bodies := make([]body, n)
	for i := range bodies {
		bodies[i].Position = vector{r.Float64(), r.Float64(), r.Float64()}
	}
	return bodies
}

func positions(bodies []body) []vector {
	all := make([]vector, len(bodies))
	for i, b := range bodies {
		all[i] = b.Position
	}
	return all
}

// advance moves some bodies by one step of symplectic Euler. All bodies together
// have mass 1.
func advance(bodies []body, all []vector) {
	for i := range bodies {
		b := &bodies[i]
		var pull vector
		for _, other := range all {
			d := other.plus(-1, b.Position)
			square := softening + float64(d.X*d.X) + float64(d.Y*d.Y) + float64(d.Z*d.Z)
			pull = pull.plus(1/(square*math.Sqrt(square)), d)
		}
		b.Velocity = b.Velocity.plus(timeStep/float64(len(all)), pull)
		b.Position = b.Position.plus(timeStep, b.Velocity)
	}
}

// plus returns v + k*w. Rounding each product with float64 keeps a processor that
// can fuse it with the sum from getting other bits than one that cannot.
func (v vector) plus(k float64, w vector) vector {
	return vector{v.X + float64(k*w.X), v.Y + float64(k*w.Y), v.Z + float64(k*w.Z)}
}
