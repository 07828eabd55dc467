package wasmabi

import "github.com/ganglion-rt/ganglion/wasmabi/internal/wire"

// A Request is one call of a guest. At most one field is set; none is for a call that this package does not know.
type Request struct {
	Init  *Init
	Route *Route
	Hook  *Hook
}

// AppendTo appends the request's encoding to dst.
func (q *Request) AppendTo(dst []byte) []byte {
	var mark int
	switch {
	case q.Init != nil:
		dst, mark = wire.Begin(dst, 1)
		dst = q.Init.appendTo(dst)
	case q.Route != nil:
		dst, mark = wire.Begin(dst, 2)
		dst = q.Route.appendTo(dst)
	case q.Hook != nil:
		dst, mark = wire.Begin(dst, 3)
		dst = q.Hook.appendTo(dst)
	default:
		return dst
	}
	return wire.End(dst, mark)
}

// Unmarshal decodes a request as a guest must, skipping the fields that it does not know. It keeps no reference to
// src, and reuses the memory of q.Route if that is set.
func (q *Request) Unmarshal(src []byte) error {
	route := q.Route
	*q = Request{}
	r := wire.Read(wire.Keep(src))
	for r.Next() {
		switch r.Field {
		case 1:
			q.Init = new(Init)
			r.Fail(q.Init.decode(r.Raw()))
		case 2:
			if q.Route = route; route == nil {
				q.Route = new(Route)
			}
			r.Fail(q.Route.decode(r.Raw()))
		case 3:
			q.Hook = new(Hook)
			r.Fail(q.Hook.decode(r.Raw()))
		}
	}
	return r.Err("Request")
}

// A Response is a guest's answer. At most one field is set; none means that the call was not handled.
type Response struct {
	Error    string // a fault
	Manifest *Manifest
	Decision *Decision
	Result   *Result
}

// AppendTo appends the response's encoding to dst.
func (p *Response) AppendTo(dst []byte) []byte {
	var mark int
	switch {
	case p.Error != "":
		return wire.String(dst, 1, p.Error)
	case p.Manifest != nil:
		dst, mark = wire.Begin(dst, 2)
		dst = p.Manifest.appendTo(dst)
	case p.Decision != nil:
		dst, mark = wire.Begin(dst, 3)
		dst = p.Decision.AppendTo(dst)
	case p.Result != nil:
		dst, mark = wire.Begin(dst, 4)
		dst = p.Result.appendTo(dst)
	default:
		return dst
	}
	return wire.End(dst, mark)
}

// Unmarshal decodes a response as the host must: strictly. It keeps no reference to src, and decodes a decision
// into p.Decision if that is set.
func (p *Response) Unmarshal(src []byte) error {
	decision := p.Decision
	*p = Response{}
	r := wire.Read(string(src))
	for results := 0; r.Next(); results++ {
		if results > 0 {
			r.Reject("is a second result")
			break
		}
		switch r.Field {
		case 1:
			if p.Error = r.Raw(); p.Error == "" {
				p.Error = "an error with no text"
			}
		case 2:
			p.Manifest = new(Manifest)
			r.Fail(p.Manifest.decode(r.Raw()))
		case 3:
			if p.Decision = decision; decision == nil {
				p.Decision = new(Decision)
			}
			r.Fail(p.Decision.decode(r.Raw()))
		case 4:
			p.Result = new(Result)
			r.Fail(p.Result.decode(r.Raw()))
		default:
			r.Unknown()
		}
	}
	return r.Err("Response")
}
