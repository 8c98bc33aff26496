package leaf

import (
	"slices"
	"strings"

	"github.com/darkfork/darkfork/internal/body/field"
)

// A Name is what the keys above a value say about it. The zero Name says nothing.
type Name uint16

const (
	personal Name = 1 << iota
	id
	quantity
	timed
	descriptor
	place  // a number with many decimals is a coordinate
	people // the elements of an array are ids
	errors // a code below it is a descriptor
	code
	value // it only holds its parent's value
)

// Member returns the Name of the member with key k.
func (parent Name) Member(k Key) Name {
	switch {
	case k.name&personal != 0, parent&personal != 0 && !k.Role.Has(field.Detail):
		return personal
	case k.name&code != 0 && parent&(errors|descriptor) != 0:
		return descriptor | code
	case k.name&value != 0 && parent&code != 0:
		return parent
	case k.isAxis:
		return parent & place
	case k.name&value != 0, k.isEntry && k.name == 0 && parent&quantity != 0: // amount.value, prices.AAPL
		return parent & quantity
	}
	return k.name
}

// Element returns the Name of an array's elements.
func (parent Name) Element() Name {
	if parent&people != 0 {
		return id
	}
	return parent
}

// Wrapped returns the Name of an XML element. Serializers wrap one that says nothing around each
// value of a list, as in <accountIds><long>.
func (parent Name) Wrapped(k Key) Name {
	if k.isWrapper {
		return parent | k.name&place
	}
	return parent.Member(k)
}

// Label returns the Name of a page's element that has the tag, id or class k. Those are chosen for
// layout, so they never make a value readable: <body class="page">.
func (parent Name) Label(k Key) Name { return parent&personal | k.name&(personal|id) }

// names holds what each last word says.
var names = func() map[string]Name {
	table := map[string]Name{}
	for name, list := range map[Name]string{
		id: `id ids uuid guid number no nr nbr num ref reference key sku port flag flags mask serial revision cursor
			year month day week hour minute cid uid sub account user client customer member patient owner author person
			tenant parent assignee sender recipient`,
		id | code: `code subcode cd`,
		quantity: `amount amounts amt total totals subtotal sum balance balances bal price prices fee fees cost costs cents minor monetary aum pnl cash
			count counts quantity qty shares units weight volume size bytes length limit remaining offset duration ms millis
			seconds revenue profit income salary assets liabilities discount net gross paid tax available pending usd eur gbp
			percent percentage rate ratio score height width days hours minutes montant solde prix betrag saldo
			preis importe precio`,
		timed: `time timestamp ts at date datetime created updated modified expires epoch asof iat exp`,
		descriptor: `status statuses type types kind object use currency currencies ccy symbol symbols ticker version page tier
			method op mode format severity interval locale charset encoding classification jsonrpc
			sts statut devise moneda moeda waehrung`,
		descriptor | errors: `error faultcode`,
		errors:              `errors fault extensions`,
		place:               `long location locations loc position positions pos point points waypoints geometry geom center centre bbox bounds`,
		people: `accounts users clients customers members patients owners authors persons people tenants
			assignees followers friends watchers recipients participants subscribers reviewers roles groups`,
		value: `value val current`,
	} {
		for word := range strings.FieldsSeq(list) {
			table[word] = name
		}
	}
	return table
}()

// nameOf returns what a key's words say. As in package field, the last one decides.
func nameOf(words []string) Name {
	if len(words) == 0 {
		return 0
	}
	last := len(words) - 1
	name := names[words[last]]
	if last == 0 {
		return name
	}
	before := names[words[last-1]]
	isRate := slices.Contains(words[1:last], "per") || words[0] == "per" && words[last] == "page" // but PER_NO is a person's
	isAmount := slices.Contains(words[:last], "amount") || isRate ||
		slices.Contains([]string{"total", "subtotal", "quantity", "count", "max", "min"}, words[0])
	switch {
	case words[last-1]+words[last] == "asof":
		return timed
	case words[last-1]+words[last] == "typename":
		return descriptor
	case before&(descriptor|errors) != 0 && (name&code != 0 || words[last] == "number" && words[last-1] == "page"): // errorCode
		return descriptor
	case name&value != 0: // fieldValue may be anything
		if before&quantity != 0 || words[last-1] == "market" || words[last-1] == "book" {
			return quantity
		}
		return 0
	case isAmount && name&(id|timed|descriptor) == 0, isRate: // amount_refunded, total_users
		return name&descriptor | quantity
	case isAmount && words[last] == "currency": // amount_in_base_currency
		return descriptor | quantity
	case words[last] == "object", words[last] == "page" && !slices.Contains([]string{"current", "next", "prev", "previous", "first", "last"}, words[last-1]): // s3_object, home_page
		return 0
	}
	return name
}
