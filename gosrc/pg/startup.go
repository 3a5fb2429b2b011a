package pg

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"mcp_endpoint/gosrc/rawjson"
)

// A proxy may drop the startup parameters that it does not know, as Neon's does. So for a server that is named by a
// connection string, settings also travel in the parameter "options". A server that refuses some is sent fewer.
const (
	sendAll int32 = iota
	// sendUsers leaves out the endpoint's own settings.
	sendUsers
	// sendNone leaves only the plain parameters, for a pooler that takes no options.
	sendNone
)

// markSetting holds a random mark of one login. A backend that began with it was started for that login alone.
const markSetting = "mcp_serve.login"

var (
	optionsRefusal = regexp.MustCompile(`startup parameter: options|command-line options`)
	optionEscapes  = regexp.MustCompile(`[\\\s\v]`)
)

// start logs in with as many settings as the server takes.
func (s *Server) start(ctx context.Context, login Login, application string, reuse bool) (*pgconn.PgConn, error) {
	for sending := s.sending.Load(); ; {
		config, mark := s.configFor(login, application), rand.Text()
		if !s.local {
			s.addOptions(config.RuntimeParams, login, sending, mark)
		}
		if reuse && sending == sendAll {
			config.RuntimeParams["options"] += option(reuseSetting, "on")
		}
		conn, err := connectWithEitherSpelling(ctx, config)
		config.Password = ""
		if err == nil {
			// Only a login that has worked changes what later ones send. An error can quote a role's name, which anyone may choose.
			s.sending.Store(sending)
			conn.CustomData()[markSetting] = mark
			return conn, nil
		}
		fewer := sendingAfter(err)
		if s.local || fewer <= sending {
			return nil, err
		}
		sending = fewer
	}
}

func (s *Server) configFor(login Login, application string) *pgconn.Config {
	config := s.template.Copy()
	config.Database, config.User, config.Password = login.Database, login.Role, s.currentPassword(login)
	config.RuntimeParams["application_name"] = application
	config.RuntimeParams["client_encoding"] = "UTF8"
	config.OnNotice = keepWarning
	if s.local {
		config.RuntimeParams[checkInterval] = checkIntervalValue
	}
	if s.local && login.HasToken() {
		config.RequireAuth, config.RuntimeParams[claimsSetting] = "none", login.Claims
	}
	return config
}

// currentPassword reads the user's own password afresh, since a passfile may hold a token that is replaced every few minutes.
func (s *Server) currentPassword(login Login) string {
	if s.shared() || login.Role != s.template.User || login.Password != s.template.Password {
		return login.Password
	}
	current, err := pgconn.ParseConfig(s.dsn)
	if err != nil {
		return login.Password
	}
	return current.Password
}

func (s *Server) addOptions(parameters map[string]string, login Login, sending int32, mark string) {
	options := parameters["options"]
	for _, name := range slices.Sorted(maps.Keys(s.template.RuntimeParams)) {
		if sending < sendNone && name != "options" && name != "application_name" && name != "client_encoding" {
			options += option(name, parameters[name])
		}
	}
	if sending == sendAll {
		options += option(checkInterval, checkIntervalValue) + option(markSetting, mark)
	}
	if login.HasToken() {
		options += claimsOption(login.Token)
	}
	if options != "" {
		parameters["options"] = strings.TrimPrefix(options, " ")
	}
}

func option(name, value string) string {
	return " -c " + optionEscapes.ReplaceAllString(name+"="+value, `\$0`)
}

// claimsOption is ASCII, because Postgres does not convert a startup packet to the database's encoding.
func claimsOption(token Token) string {
	return option(servedClaimsSetting, rawjson.ASCII([]byte(token.Claims)))
}

// sendingAfter says which settings to send after this error. It reads the text, since poolers have no code for this.
// Postgres on Windows refuses checkInterval.
func sendingAfter(err error) int32 {
	reported, ok := errors.AsType[*pgconn.PgError](err)
	switch {
	case !ok || strings.HasPrefix(reported.Code, "28"):
	case optionsRefusal.MatchString(reported.Message):
		return sendNone
	case strings.Contains(reported.Message, checkInterval) || strings.Contains(reported.Message, markSetting):
		return sendUsers
	}
	return sendAll
}
