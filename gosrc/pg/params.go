package pg

import "github.com/jackc/pgx/v5/pgproto3"

const parameterDescription = 't'

// CheckedParams returns the type that Postgres found for each parameter of the statement that Check has just taken.
func (c *Conn) CheckedParams() ([]uint32, error) {
	c.queue(&pgproto3.Describe{ObjectType: 'S'})
	if err := c.ask(); err != nil {
		return nil, err
	}
	var description pgproto3.ParameterDescription
	for {
		switch kind, err := c.next(); {
		case err != nil:
			return nil, err
		case kind == parameterDescription:
			body, err := c.body()
			if err == nil {
				err = description.Decode(body)
			}
			if err != nil {
				return nil, c.lose(err)
			}
		case kind == rowDescription || kind == noData:
			c.answered()
			return description.ParameterOIDs, nil
		}
	}
}

// ReserveArgs charges the call, until it ends, for binding arguments of a size that its request does not account for.
func (c *Conn) ReserveArgs(size int) error {
	const copies = 3 // One in the message, and two while the send buffer grows.
	return c.lease.Reserve(copies * size)
}
