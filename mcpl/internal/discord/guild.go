package discord

import (
	"cmp"
	"slices"
	"time"

	"github.com/disgoorg/disgo/discord"
	"github.com/disgoorg/snowflake/v2"

	"github.com/ganglion-rt/ganglion/mcpl/internal/kit"
)

// A guild is what Discord's users call a server.
type guild struct {
	ID          snowflake.ID `json:"id"`
	Owner       snowflake.ID `json:"owner_id"`
	Unavailable bool         `json:"unavailable"`
	Joined      time.Time    `json:"joined_at"`
	Channels    []channel    `json:"channels"`
	Threads     []channel    `json:"threads"` // the active ones that the bot can see
	Members     []struct {
		User  user           `json:"user"`
		Roles []snowflake.ID `json:"roles"`
	} `json:"members"`
	Roles []struct {
		ID          snowflake.ID        `json:"id"`
		Name        string              `json:"name"`
		Permissions discord.Permissions `json:"permissions"`
		Tags        struct {
			Bot snowflake.ID `json:"bot_id"`
		} `json:"tags"`
	} `json:"roles"`
}

type channel struct {
	ID         snowflake.ID        `json:"id"`
	Guild      snowflake.ID        `json:"guild_id"`
	Type       discord.ChannelType `json:"type"`
	Name       string              `json:"name"`
	Last       snowflake.ID        `json:"last_message_id"`
	Recipients []user              `json:"recipients"`
	Overwrites []struct {
		ID    snowflake.ID        `json:"id"`
		Allow discord.Permissions `json:"allow"`
		Deny  discord.Permissions `json:"deny"`
	} `json:"permission_overwrites"`
}

func (c channel) describe() kit.Channel {
	id := c.ID.String()
	switch {
	case c.Name != "" || c.Guild != 0:
		return kit.Channel{ID: id, Kind: kit.Group, Label: "#" + cmp.Or(c.Name, id)}
	case len(c.Recipients) > 0:
		return kit.Channel{ID: id, Kind: kit.Direct, Label: c.Recipients[0].author().Name}
	}
	return kit.Channel{ID: id, Kind: kit.Direct}
}

func (c channel) hasMessages() bool {
	return slices.Contains([]discord.ChannelType{
		discord.ChannelTypeGuildText, discord.ChannelTypeGuildNews, discord.ChannelTypeGuildVoice, discord.ChannelTypeGuildStageVoice,
	}, c.Type)
}

func (c channel) hasThreads() bool {
	return slices.Contains([]discord.ChannelType{
		discord.ChannelTypeGuildText, discord.ChannelTypeGuildNews, discord.ChannelTypeGuildForum, discord.ChannelTypeGuildMedia,
	}, c.Type)
}

// permissions returns a member's in a channel: those of their roles, overwritten for everyone, for those roles, and for them.
func (g guild) permissions(member snowflake.ID, c channel) (may discord.Permissions) {
	var roles []snowflake.ID
	for _, m := range g.Members {
		if m.User.ID == member {
			roles = m.Roles
		}
	}
	for _, r := range g.Roles {
		if r.ID == g.ID || slices.Contains(roles, r.ID) { // everyone's role has the guild's id
			may |= r.Permissions
		}
	}
	if member == g.Owner || may.Has(discord.PermissionAdministrator) {
		return discord.PermissionsAll
	}
	for _, level := range [][]snowflake.ID{{g.ID}, roles, {member}} {
		var allow, deny discord.Permissions
		for _, o := range c.Overwrites {
			if slices.Contains(level, o.ID) {
				allow, deny = allow|o.Allow, deny|o.Deny
			}
		}
		may = may&^deny | allow
	}
	return may
}
