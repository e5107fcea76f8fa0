package analysis

// A digraph is an immutable directed graph over the nodes 0 to n-1.
type digraph struct {
	first []int32 // the edges of node i are heads[first[i]:first[i+1]]
	heads []int32
}

// newDigraph builds a graph from the edges that list reports. It calls list
// twice, to count and then to fill, and so allocates nothing it does not keep.
func newDigraph(n int, list func(edge func(from, to int32))) digraph {
	next := make([]int32, n+2)
	list(func(from, _ int32) { next[from+2]++ })
	for i := 2; i < len(next); i++ {
		next[i] += next[i-1]
	}
	heads := make([]int32, next[n+1])
	list(func(from, to int32) {
		heads[next[from+1]] = to
		next[from+1]++
	})
	return digraph{first: next[:n+1], heads: heads}
}

func (g digraph) size() int { return len(g.first) - 1 }

func (g digraph) out(node int32) []int32 { return g.heads[g.first[node]:g.first[node+1]] }

// reach marks the nodes that a path leads to from one of the sources.
func (g digraph) reach(sources []int32) []bool {
	seen := make([]bool, g.size())
	var stack []int32
	visit := func(nodes []int32) {
		for _, n := range nodes {
			if !seen[n] {
				seen[n] = true
				stack = append(stack, n)
			}
		}
	}
	for visit(sources); len(stack) > 0; {
		n := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		visit(g.out(n))
	}
	return seen
}

// components calls found with each strongly connected component that a path
// leads to from a source, after those that it leads to (Tarjan's algorithm).
func (g digraph) components(sources []int32, found func(members []int32)) {
	const finished = 1<<31 - 1
	type frame struct{ node, edge, order, depth int32 }
	low := make([]int32, g.size())
	var open []int32
	var frames []frame
	order := int32(0)
	enter := func(n int32) {
		order++
		low[n] = order
		frames = append(frames, frame{n, g.first[n], order, int32(len(open))})
		open = append(open, n)
	}
	for _, s := range sources {
		if low[s] == 0 {
			enter(s)
		}
		for len(frames) > 0 {
			f := &frames[len(frames)-1]
			if f.edge < g.first[f.node+1] {
				if to := g.heads[f.edge]; low[to] == 0 {
					enter(to)
				} else {
					low[f.node] = min(low[f.node], low[to])
					f.edge++
				}
				continue
			}
			if low[f.node] == f.order {
				found(open[f.depth:])
				for _, n := range open[f.depth:] {
					low[n] = finished
				}
				open = open[:f.depth]
			}
			frames = frames[:len(frames)-1]
		}
	}
}
