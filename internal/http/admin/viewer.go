package admin

import (
	"github.com/labstack/echo/v4"

	"mailq/internal/apps"
)

// A viewer tells a page which controls to offer. The routes are what refuses.
type viewer struct{ MayOperate, MaySend, MayCompose, MayDelete, MayExport bool }

func viewerOf(c echo.Context) viewer {
	may := callerOf(c).May
	return viewer{may(apps.Operate), may(apps.Send), may(apps.Compose), may(apps.Delete), may(apps.Export)}
}
