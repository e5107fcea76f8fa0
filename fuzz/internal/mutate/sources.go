package mutate

import "fgo/fuzz/internal/rng"

// sources holds the bytes from outside an input that operators may put into it.
// Each method returns nil if it has none to give.
type sources struct {
	user      [][]byte
	auto      *Tokens
	preferred [][]byte // Style.Tokens
	changes   *Changes // may be nil
	donors    Donors   // may be nil
}

func (s *sources) userToken(r *rng.Rand) []byte { return pick(r, s.user) }

func (s *sources) autoToken(r *rng.Rand) []byte {
	if len(s.preferred) > 0 && r.Bool() {
		return pick(r, s.preferred)
	}
	return pick(r, s.auto.List())
}

func pick(r *rng.Rand, tokens [][]byte) []byte {
	if len(tokens) == 0 {
		return nil
	}
	return tokens[r.Intn(len(tokens))]
}

func (s *sources) donor(r *rng.Rand) []byte {
	if s.donors == nil {
		return nil
	}
	data, _ := s.donors.Donor(r)
	return data
}

func (s *sources) earlyDonor(r *rng.Rand) []byte {
	if s.donors == nil {
		return nil
	}
	return s.donors.EarlyDonor(r)
}
