// Package stage has the engine's stages, which make inputs from a turn's seed, and its openers,
// jobs and repairer. Package strategy says which of them a campaign uses, and in which order.
package stage
