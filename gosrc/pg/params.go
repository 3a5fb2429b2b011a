package pg

import "github.com/jackc/pgx/v5/pgproto3"

const parameterDescription = 't'

// CheckedParams returns the type that Postgres found for each parameter of the statement that Check has just taken.
func (c *Conn) CheckedParams() ([]uint32, error) {
	c.queue(&pgproto3.Describe{ObjectType: 'S'})
	if err := c.ask(); err != nil {
		return nil, err
	}
	_, body, err := c.await(parameterDescription)
	if err != nil {
		return nil, err
	}
	var description pgproto3.ParameterDescription
	if err := description.Decode(body); err != nil {
		return nil, c.lose(err)
	}
	if _, _, err := c.await(noData, rowDescription); err != nil {
		return nil, err
	}
	c.answered()
	return description.ParameterOIDs, nil
}

// ReserveArgs charges the call, until it ends, for binding arguments of a size that its request does not account for.
func (c *Conn) ReserveArgs(size int) error {
	const copies = 3 // One in the message, and two while the send buffer grows.
	return c.lease.Reserve(copies * size)
}
