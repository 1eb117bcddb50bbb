package sheet

import (
	"regexp"
	"slices"
	"strings"
)

// These are headings as NameKey gives them.
var (
	addressHeadings      = strings.Fields("email emailaddress emailadresse emailadres adresseemail courriel correoelectrónico email1value")
	vagueAddressHeadings = strings.Fields("emails emailaddresses mail to recipient")

	fullNames = strings.Fields("name fullname displayname customername contactname clientname recipientname vollständigername nomcomplet " +
		"nombrecompleto nomecompleto volledigenaam imięinazwisko adsoyad фио 氏名 姓名 名前 이름")
	firstNames = strings.Fields("firstname givenname forename fname first preferredname vorname prénom prenom primernombre primeironome " +
		"voornaam förnamn fornavn etunimi imię imie jméno keresztnév имя")
	// Each of these is the whole name, or in some lists only a part.
	vagueNames = strings.Fields("nom nombre nome naam namn navn nimi isim")

	synonyms = [][]string{
		fullNames, firstNames,
		strings.Fields("lastname surname familyname lname nachname familienname nomdefamille apellido apellidos cognome sobrenome " +
			"achternaam efternamn efternavn etternavn sukunimi nazwisko příjmení фамилия"),
		strings.Fields("total amount totalamount sum betrag gesamtbetrag summe montant importe importo totale bedrag totaal belopp kwota сумма"),
		strings.Fields("company companyname organization organisation firma unternehmen société entreprise empresa azienda bedrijf"),
		strings.Fields("city town stadt ort ville ciudad città cidade plaats"),
		strings.Fields("phone phonenumber telephone tel telefon téléphone teléfono telefono telefone telefoon"),
	}
)

var (
	mailHeading = regexp.MustCompile(`(?i)^[^.]*(mail|correo|courriel|kontakt|contact|add?res)[^.]*$`)
	// noAddress is what people type where they have none.
	noAddress = regexp.MustCompile(`(?i)\b(no|not|none|missing|unknown|bad|wrong|invalid|keine?|ohne|sans|pas|sin|sem|geen|at|gmail|hotmail)\b`)
)

// readsAsHeader tells headings from a person's data. Only in an address column is a word such as "mail" enough, since
// a note on a person may say "new address".
func (r Row) readsAsHeader(addressColumns []int) bool {
	return slices.ContainsFunc(r.Cells, isKnownHeading) || slices.ContainsFunc(addressColumns, func(column int) bool {
		return mailHeading.MatchString(r.Cell(column)) && !noAddress.MatchString(r.Cell(column))
	})
}

func isKnownHeading(cell string) bool {
	isCell := func(group []string) bool { return slices.Contains(group, NameKey(cell)) }
	return isCell(addressHeadings) || isCell(vagueAddressHeadings) || isCell(vagueNames) || slices.ContainsFunc(synonyms, isCell)
}

// MeaningOf is the same for headings that are synonyms.
func MeaningOf(heading string) string {
	key := NameKey(heading)
	for _, group := range synonyms {
		if slices.Contains(group, key) {
			return group[0]
		}
	}
	return key
}

// GuessColumn finds the column, if there is just one, that means what a variable does. A name may be a first name.
func GuessColumn(header []string, variable string, addressColumn int) []int {
	var groups [][]string
	for _, group := range synonyms {
		if slices.Contains(group, variable) {
			groups = append(groups, group)
		}
	}
	switch MeaningOf(variable) {
	case fullNames[0]:
		groups = append(groups, firstNames, vagueNames)
	case firstNames[0]:
		groups = append(groups, []string{"nombre", "nome"})
	}
	for _, group := range groups {
		if found := slices.DeleteFunc(ColumnsNamed(header, group...), func(i int) bool { return i == addressColumn }); len(found) == 1 {
			return found
		}
	}
	return nil
}
